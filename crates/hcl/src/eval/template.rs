//! Interpolation and the `%{if}` and `%{for}` directives.

use hcl_edit::expr::Expression;
use hcl_edit::template::{Directive, Element, Template};
use poolwright_core::origin::Span;

use super::Evaluator;
use super::context::Context;
use crate::limits;
use crate::provenance::Provenance;
use crate::report::{Failure, Outcome};
use crate::value::Val;

#[derive(Default)]
struct Rendering {
    text: String,
    /// Every value that had a say in the text.
    inputs: Vec<Val>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn template(
        &mut self,
        template: &Template,
        span: Span,
        context: &Context<'a>,
    ) -> Outcome {
        // A lone interpolation keeps its type.
        if let (1, Some(Element::Interpolation(only))) = (template.len(), template.get(0)) {
            return self.eval(&only.expr, context);
        }
        let mut rendering = Rendering {
            text: String::new(),
            inputs: vec![Val::null().spelt_at(span)],
        };
        self.render(template, &mut rendering, context)?;
        let Rendering { text, inputs } = rendering;
        let result = Val::waiting_for(&inputs).unwrap_or_else(|| text.into());
        if !self.spend(result.weight(), context) {
            return Ok(Val::failed(&context.owner));
        }
        let from = Provenance::derived(&inputs, context.depth());
        Ok(result
            .marked(inputs.iter().any(|input| input.sensitive))
            .with_provenance(from))
    }

    fn render(
        &mut self,
        template: &Template,
        out: &mut Rendering,
        context: &Context<'a>,
    ) -> Result<(), Failure> {
        for element in template.iter() {
            match element {
                Element::Literal(text) => out.text.push_str(text),
                Element::Interpolation(it) => {
                    if let Some(value) = self.known_input(&it.expr, out, context)? {
                        out.text.push_str(
                            &value
                                .to_text()
                                .map_err(|failure| failure.at(context.span_of(&it.expr)))?,
                        );
                    }
                }
                Element::Directive(directive) => self.directive(directive, out, context)?,
            }
            if out.text.len() > limits::TEXT_BYTES || out.inputs.len() > limits::VALUE_WEIGHT {
                return Err(Failure::too_large());
            }
        }
        Ok(())
    }

    fn directive(
        &mut self,
        directive: &Directive,
        out: &mut Rendering,
        context: &Context<'a>,
    ) -> Result<(), Failure> {
        match directive {
            Directive::If(it) => match self.known_input(&it.if_expr.cond_expr, out, context)? {
                Some(condition) if condition.to_bool()? => {
                    self.render(&it.if_expr.template, out, context)
                }
                Some(_) => it
                    .else_expr
                    .iter()
                    .try_for_each(|branch| self.render(&branch.template, out, context)),
                None => Ok(()),
            },
            Directive::For(it) => {
                let head = &it.for_expr;
                let Some(collection) = self.known_input(&head.collection_expr, out, context)?
                else {
                    return Ok(());
                };
                let turns = self.turns(
                    &collection,
                    (head.key_var.as_ref(), &head.value_var),
                    context,
                )?;
                turns
                    .iter()
                    .try_for_each(|turn| self.render(&head.template, out, turn))
            }
        }
    }

    fn known_input(
        &mut self,
        expr: &Expression,
        out: &mut Rendering,
        context: &Context<'a>,
    ) -> Result<Option<Val>, Failure> {
        let value = self.eval(expr, context)?;
        out.inputs.push(value.clone());
        Ok(value.pending().is_none().then_some(value))
    }
}
