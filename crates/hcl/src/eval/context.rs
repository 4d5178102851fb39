//! What an expression can see.

use std::rc::Rc;

use poolwright_core::origin::Span;

use crate::address::Address;
use crate::module::{Module, reference_parts};
use crate::provenance::Site;
use crate::syntax::{self, Block};
use crate::value::Val;

/// One instance of a module.
pub struct Scope<'a> {
    pub module: &'a Module,
    pub address: Address,
    pub depth: usize,
    /// The `module` block that made it, with that instance's `each` or `count`.
    pub call: Option<(&'a Block, Context<'a>)>,
}

impl<'a> Scope<'a> {
    pub fn root(module: &'a Module) -> Self {
        Self {
            module,
            address: Address::default(),
            depth: 0,
            call: None,
        }
    }

    pub fn address_of(&self, block: &Block) -> Address {
        reference_parts(block)
            .into_iter()
            .fold(self.address.clone(), |address, name| address.name(name))
    }
}

struct Binding {
    name: String,
    value: Val,
    outer: Option<Rc<Binding>>,
}

#[derive(Clone)]
pub struct Context<'a> {
    pub scope: Rc<Scope<'a>>,
    /// The address that problems are filed under.
    pub owner: Rc<str>,
    /// The argument or block header under evaluation.
    pub span: Span,
    /// Errors go up to `try`, `can` or a branch not taken, instead of being reported.
    pub catching: bool,
    bindings: Option<Rc<Binding>>,
}

impl<'a> Context<'a> {
    pub fn new(scope: &Rc<Scope<'a>>, owner: &(impl ToString + ?Sized), span: &Span) -> Self {
        Self {
            scope: scope.clone(),
            owner: owner.to_string().into(),
            span: span.clone(),
            catching: false,
            bindings: None,
        }
    }

    pub fn at(&self, span: &Span) -> Self {
        Self {
            span: span.clone(),
            ..self.clone()
        }
    }

    pub fn catching(&self) -> Self {
        Self {
            catching: true,
            ..self.clone()
        }
    }

    pub fn binding(mut self, name: &str, value: Val) -> Self {
        let outer = self.bindings.take();
        self.bindings = Some(Rc::new(Binding {
            name: name.to_owned(),
            value,
            outer,
        }));
        self
    }

    /// Loop variables, iterators, `each` and `count`, innermost first.
    pub fn bindings(&self) -> impl Iterator<Item = (&str, &Val)> {
        std::iter::successors(self.bindings.as_deref(), |it| it.outer.as_deref())
            .map(|it| (it.name.as_str(), &it.value))
    }

    pub fn depth(&self) -> usize {
        self.scope.depth
    }

    pub fn site(&self, span: &Span) -> Site {
        Site::new(span, self.depth())
    }

    pub fn span_of(&self, node: &impl hcl_edit::Span) -> Span {
        node.span().map_or_else(
            || self.span.clone(),
            |range| syntax::span(&self.span.file, Some(range)),
        )
    }
}
