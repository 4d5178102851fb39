//! Images, agents, sizes and features that Azure has ended, or soon will.

use jiff::civil::Date;

use super::Subject;
use crate::finding::Category::Retired;
use crate::rules::Rule;
use crate::rules::outcome::{Checked, Fault, error, warning};
use crate::rules::part::{Known, Part, Skip};

pub(super) const RULES: &[Rule] = &[
    Rule {
        id: "batch/retired-size",
        category: Retired,
        explanation: "Azure allocates no node of a VM size after its retirement date.",
        source: "https://learn.microsoft.com/azure/batch/batch-pool-vm-sizes",
        check: retired_size,
    },
    Rule {
        id: "batch/retired-image",
        category: Retired,
        explanation: "Once Batch's support for an image ends, creating or growing a pool on it can fail.",
        source: "https://learn.microsoft.com/azure/batch/batch-pool-vm-sizes",
        check: retired_image,
    },
];

fn ending(
    pool: &Subject,
    end: Option<Date>,
    blamed: Part,
    what: &str,
    help: String,
) -> Known<Fault> {
    const NOTICE_DAYS: i32 = 180;
    let end = end.ok_or(Skip::Absent)?;
    match (end - pool.today).get_days() {
        ..0 => Ok(error(blamed, format!("{what} was retired on {end}"), help)),
        0..=NOTICE_DAYS => Ok(warning(blamed, format!("{what} retires on {end}"), help)),
        _ => Err(Skip::Absent),
    }
}

fn retired_size(pool: &Subject) -> Checked {
    let size = pool.listed_size()?;
    let what = format!("the size {}", size.name);
    ending(
        pool,
        size.retirement_date,
        pool.size(),
        &what,
        "use a current size".to_owned(),
    )?
    .report()
}

fn retired_image(pool: &Subject) -> Checked {
    let image = pool.listed_image()?;
    let what = format!(
        "the image {}:{}:{}",
        image.publisher, image.offer, image.sku
    );
    ending(
        pool,
        image.end_of_support,
        pool.image().at("sku"),
        &what,
        "use a current image".to_owned(),
    )?
    .related(pool.agent(), "the agent goes with the image")
    .report()
}
