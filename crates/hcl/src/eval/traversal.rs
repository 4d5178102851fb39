//! Attribute access, indexing and splats.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, TraversalOperator as Step};
use poolwright_core::value::REDACTED;

use super::Evaluator;
use super::context::Context;
use super::expr::shown;
use crate::address::Address;
use crate::report::{Failure, Outcome, WRONG_TYPE, suggest};
use crate::value::{Kind, Pending, Sequence, Shape, Val};

pub type Steps<'s> = &'s [Decorated<Step>];

/// How a part is asked for, which decides how an unknown value's address is spelt.
#[derive(Clone, Copy)]
pub enum Notation {
    Dot,
    Brackets,
}

impl<'a> Evaluator<'a> {
    pub(super) fn traverse(
        &mut self,
        start: &Expression,
        steps: Steps<'_>,
        context: &Context<'a>,
    ) -> Outcome {
        let (value, steps) = match start {
            Expression::Variable(name) => self.reference(name, steps, context)?,
            _ => (self.eval(start, context)?, steps),
        };
        let value = self.follow(value, steps, context)?;
        Ok(self.with_all_outputs(value))
    }

    fn follow(&mut self, mut value: Val, mut steps: Steps<'_>, context: &Context<'a>) -> Outcome {
        while let Some((step, rest)) = steps.split_first() {
            steps = rest;
            value = match step.value() {
                Step::GetAttr(name) => {
                    self.part_of(&value, &name.as_str().into(), Notation::Dot)?
                }
                Step::LegacyIndex(index) => self.part_of(
                    &value,
                    &Val::number(*index.value() as f64),
                    Notation::Brackets,
                )?,
                Step::Index(key) => {
                    let key = self.eval(key, context)?;
                    self.part_of(&value, &key, Notation::Brackets)?
                        .chosen_by(&key.from, context.depth())
                }
                Step::FullSplat(_) => return self.splat(&value, rest, context),
                Step::AttrSplat(_) => {
                    let is_dotted = |step: &&Decorated<Step>| {
                        matches!(step.value(), Step::GetAttr(_) | Step::LegacyIndex(_))
                    };
                    let (each, after) = rest.split_at(rest.iter().take_while(is_dotted).count());
                    steps = after;
                    self.splat(&value, each, context)?
                }
            };
        }
        Ok(value)
    }

    fn splat(&mut self, value: &Val, steps: Steps<'_>, context: &Context<'a>) -> Outcome {
        if let Some(unknown) = Val::waiting_for([value]).filter(|_| value.is_opaque()) {
            return Ok(unknown);
        }
        if steps.len() > crate::limits::VALUE_DEPTH {
            return Err(Failure::limit(format!(
                "more than {} steps follow this splat",
                crate::limits::VALUE_DEPTH
            )));
        }
        let (kind, items) = match &value.kind {
            Kind::Null => (Sequence::Unsure, Vec::new()),
            Kind::Sequence(Sequence::List | Sequence::Set, _) => (Sequence::List, value.items()?),
            Kind::Sequence(kind, _) => (*kind, value.items()?),
            _ => (Sequence::Tuple, vec![value.clone()]),
        };
        if !self.spend(items.len().saturating_mul(steps.len() + 1), context) {
            return Ok(Val::failed(&context.owner));
        }
        let results = items
            .into_iter()
            .map(|item| self.follow(item, steps, context));
        Ok(value.with_kind(Val::sequence(kind, results.collect::<Result<Vec<_>, _>>()?)))
    }

    pub(super) fn part_of(&mut self, whole: &Val, key: &Val, notation: Notation) -> Outcome {
        if key.pending().is_some() {
            return Ok(Val::waiting_for([whole, key]).unwrap_or_default());
        }
        let part = match (&whole.kind, notation) {
            (Kind::Unknown(pending), _) => {
                whole.part(&self.part_of_unknown(pending, key, notation)?)
            }
            (Kind::Mapping(..), _) => whole
                .get(&key.to_text()?)
                .ok_or_else(|| no_such_key(whole, key))?,
            (Kind::Sequence(Sequence::Set, _), Notation::Brackets) => {
                return Err(Failure::new(
                    WRONG_TYPE,
                    "a set has no order, so it cannot be indexed",
                    "use tolist() or one()",
                )
                .blaming(whole));
            }
            (Kind::Sequence(..), Notation::Brackets) => {
                whole.item(key.to_count()?).ok_or_else(|| {
                    let message = format!(
                        "index {} is past the end of a list of length {}",
                        shown(key),
                        whole.len()
                    );
                    Failure::invalid(
                        message,
                        "indexes start at 0; use try() if the item may be absent",
                    )
                    .blaming(whole)
                })?
            }
            (kind, _) => {
                let help = match kind {
                    Kind::Null => "give it a value, test for null first, or use try()",
                    Kind::Sequence(..) => "pick one item with [0], or all of them with [*]",
                    _ => "only objects, maps and lists have parts",
                };
                return Err(Failure::invalid(
                    format!("cannot take {} from {}", shown(key), whole.noun()),
                    help,
                )
                .blaming(whole));
            }
        };
        Ok(part.marked(key.sensitive))
    }

    fn part_of_unknown(&mut self, pending: &Pending, key: &Val, notation: Notation) -> Outcome {
        let name = key.to_text()?;
        let known = match &pending.shape {
            _ if key.sensitive => None,
            Shape::Resource(number) => self.attribute(*number, &name),
            Shape::Module(number) => self.module_output(*number, &name)?,
            Shape::Partial(known) => known.get(&name),
            Shape::Opaque | Shape::Blocks => None,
        };
        let extended = |address: &Address| match (notation, &key.kind) {
            _ if key.sensitive => address.key(REDACTED),
            (Notation::Dot, _) => address.name(&name),
            (_, Kind::Number(_)) => key
                .to_count()
                .map_or_else(|_| address.key(&name), |index| address.index(index)),
            _ => address.key(&name),
        };
        Ok(match (known, &pending.address) {
            (Some(known), _) => known,
            (None, Some(address)) => {
                self.outside(&extended(address), pending.unknown.cause.clone())
            }
            (None, None) => Val::unknown(pending.unknown.clone(), None, Shape::Opaque),
        })
    }
}

fn no_such_key(whole: &Val, key: &Val) -> Failure {
    let keys = whole
        .as_mapping()
        .into_iter()
        .flat_map(|entries| entries.keys());
    let otherwise = "add it, or use try() or lookup() if it may be absent";
    let help = match key.to_text() {
        Ok(typed) if !whole.sensitive && !key.sensitive => {
            suggest(&typed, keys.map(String::as_str).take(1000), otherwise)
        }
        _ => otherwise.to_owned(),
    };
    Failure::invalid(format!("{} has no {}", whole.noun(), shown(key)), help).blaming(whole)
}
