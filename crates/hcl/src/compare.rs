//! Equality and order of values.

use std::cmp::Ordering;

use crate::value::{Kind, Mapping, Sequence, Val};

impl Val {
    /// Terraform's `==`, which converts nothing. `None` if that cannot be told yet.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        let same_frame = match (&self.kind, &other.kind) {
            _ if self.is_opaque() || other.is_opaque() => return None,
            (Kind::Null, _) | (_, Kind::Null) => self.is_null() == other.is_null(),
            (Kind::Unknown(_), _) | (_, Kind::Unknown(_)) => return None,
            (Kind::Bool(a), Kind::Bool(b)) => a == b,
            (Kind::Number(a), Kind::Number(b)) => a == b,
            (Kind::String(a), Kind::String(b)) => a == b,
            (Kind::Sequence(a, _), Kind::Sequence(b, _)) => {
                let same_kind = a == b || [a, b].contains(&&Sequence::Unsure);
                let may_shrink = self.is_set()
                    && Self::waiting_for([self, other].iter().flat_map(|it| it.descendants()))
                        .is_some();
                if same_kind && may_shrink {
                    return None;
                }
                same_kind && self.len() == other.len()
            }
            (Kind::Mapping(a, left), Kind::Mapping(b, right)) => {
                (a == b || [a, b].contains(&&Mapping::Unsure))
                    && left.parts.keys().eq(right.parts.keys())
            }
            _ => false,
        };
        let mut verdict = Some(same_frame);
        for (a, b) in self.parts().zip(other.parts()).take_while(|_| same_frame) {
            match a.equals(b) {
                Some(false) => return Some(false),
                None => verdict = None,
                Some(true) => {}
            }
        }
        verdict
    }

    /// A total order in which equal values are neighbours, with unknowns and nulls last.
    pub fn set_order(&self, other: &Self) -> Ordering {
        let rank = |value: &Self| match value.kind {
            Kind::Bool(_) => 0,
            Kind::Number(_) => 1,
            Kind::String(_) => 2,
            Kind::Sequence(..) => 3,
            Kind::Mapping(..) => 4,
            Kind::Unknown(_) => 5,
            Kind::Null => 6,
        };
        let frames = match (&self.kind, &other.kind) {
            (Kind::Bool(a), Kind::Bool(b)) => a.cmp(b),
            (Kind::Number(a), Kind::Number(b)) => a.total_cmp(b),
            (Kind::String(a), Kind::String(b)) => a.cmp(b),
            (Kind::Mapping(_, a), Kind::Mapping(_, b)) => a.parts.keys().cmp(b.parts.keys()),
            _ => rank(self).cmp(&rank(other)),
        };
        frames.then_with(|| {
            let mut parts =
                self.parts()
                    .zip(other.parts())
                    .map(|(a, b)| match (&a.kind, &b.kind) {
                        // Terraform orders compound values by their text, where 10 comes before 9.
                        (Kind::Number(a), Kind::Number(b)) => format!("{a};").cmp(&format!("{b};")),
                        _ => a.set_order(b),
                    });
            parts
                .find(|order| order.is_ne())
                .unwrap_or(self.len().cmp(&other.len()))
        })
    }
}
