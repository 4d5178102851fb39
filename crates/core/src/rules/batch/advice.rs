//! Images and sizes to suggest in place of one that does not work.

use jiff::civil::Date;

use crate::catalog::{self, BatchImage, Os, VmSize};
use crate::finding::closest;

/// A supported image that can take this one's place, as the lines to write.
pub(super) fn use_current_image(os: Os, containers: bool) -> &'static str {
    match (os, containers) {
        (Os::Linux, false) => {
            "use publisher = \"canonical\", offer = \"ubuntu-24_04-lts\" and sku = \"server\", with node_agent_sku_id = \"batch.node.ubuntu 24.04\""
        }
        (Os::Linux, true) => {
            "use publisher = \"microsoft-dsvm\", offer = \"ubuntu-hpc\" and sku = \"2404\", with node_agent_sku_id = \"batch.node.ubuntu 24.04\""
        }
        (Os::Windows, false) => {
            "use publisher = \"microsoftwindowsserver\", offer = \"windowsserver\" and sku = \"2022-datacenter\""
        }
        (Os::Windows, true) => {
            "use publisher = \"microsoft-dsvm\", offer = \"dsvm-win-2019\" and sku = \"winserver-2019\", or a gallery image with a container runtime"
        }
    }
}

pub(super) fn is_supported(image: &BatchImage, today: Date) -> bool {
    image.end_of_support.is_none_or(|end| today <= end)
}

/// The same image, built for the other Hyper-V generation.
pub(super) fn other_generation(image: &BatchImage) -> Option<&'static BatchImage> {
    fn stem(sku: &str) -> &str {
        let mut suffixes = ["-gen1", "-gen2", "-g2", "-gensecond"].into_iter();
        suffixes
            .find_map(|suffix| sku.strip_suffix(suffix))
            .unwrap_or(sku)
    }
    catalog::batch_images().iter().find(|other| {
        (&other.publisher, &other.offer) == (&image.publisher, &image.offer)
            && other.generation != image.generation
            && stem(&other.sku) == stem(&image.sku)
    })
}

/// "a size that …", with an example if a common one of as many vCPUs fits.
pub(super) fn size_that(does: &str, like: &VmSize, fits: impl Fn(&VmSize) -> bool) -> String {
    // A general-purpose size is no substitute for one with GPUs or InfiniBand.
    let is_special = like.name.starts_with("Standard_N") || like.rdma == Some(true);
    let vcpus = like.vcpus.max(2);
    let example = ["ds_v5", "s_v3", "pds_v5"]
        .into_iter()
        .filter_map(|series| catalog::vm_size(&format!("Standard_D{vcpus}{series}")))
        .find(|size| !is_special && fits(size));
    match example {
        Some(size) => format!("a size that {does}, such as {:?}", size.name),
        None => format!("a size that {does}"),
    }
}

/// The size that `typed` is most likely a misspelling of.
pub(super) fn intended_size(typed: &str) -> Option<&'static str> {
    // The prefix that all names share would make any two look alike.
    fn short(name: &str) -> &str {
        let split = name.split_once('_');
        let tier = split.filter(|(tier, _)| tier.eq_ignore_ascii_case("standard"));
        tier.map_or(name, |(_, rest)| rest)
    }
    let letters = |name: &str| {
        let mut letters = short(name).to_ascii_lowercase().into_bytes();
        letters.sort_unstable();
        letters
    };
    let names = || catalog::vm_sizes().iter().map(|size| size.name.as_str());
    // `DS4_v5` means `D4s_v5`, although `D4_v5` is fewer edits away.
    let typed_letters = letters(typed);
    let reordered = names().filter(|name| letters(name) == typed_letters);
    let guess = closest(short(typed), reordered.map(short))
        .or_else(|| closest(short(typed), names().map(short)))?;
    names().find(|name| short(name) == guess)
}
