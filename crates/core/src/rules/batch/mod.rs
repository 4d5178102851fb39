//! The rules for Azure Batch pools, and what they all need to know about one.

mod retirements;

use jiff::civil::Date;

use super::Rule;
use super::part::{Known, Part, Skip};
use crate::batch::{Pool, VM};
use crate::catalog::{self, BatchImage, VmSize};

pub(super) const FAMILIES: &[&[Rule]] = &[retirements::RULES];

/// The pool under check.
pub(super) struct Subject<'a> {
    pool: &'a Pool,
    today: Date,
}

impl<'a> Subject<'a> {
    pub fn new(pool: &'a Pool, today: Date) -> Self {
        Self { pool, today }
    }

    fn property(&self, dotted: &str) -> Part<'a> {
        Part::new(&self.pool.body).at("properties").at(dotted)
    }

    fn vm(&self, dotted: &str) -> Part<'a> {
        Part::new(&self.pool.body).at(VM).at(dotted)
    }

    fn agent(&self) -> Part<'a> {
        self.vm("nodeAgentSkuId")
    }

    fn image(&self) -> Part<'a> {
        self.vm("imageReference")
    }

    fn size(&self) -> Part<'a> {
        self.property("vmSize")
    }

    /// Absent for a gallery image, and for one that the catalog lacks.
    fn listed_image(&self) -> Known<&'static BatchImage> {
        let name = |part| self.image().at(part).text();
        catalog::batch_image(name("publisher")?, name("offer")?, name("sku")?).ok_or(Skip::Absent)
    }

    /// Absent for a size that the catalog lacks.
    fn listed_size(&self) -> Known<&'static VmSize> {
        catalog::vm_size(self.size().text()?).ok_or(Skip::Absent)
    }
}
