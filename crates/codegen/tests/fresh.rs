use std::fs;

use poolwright_codegen::{COMMAND, File, files, repository_root};

#[test]
fn the_committed_files_are_what_the_generator_writes() {
    let is_stale = |file: &File| {
        let committed = fs::read_to_string(repository_root().join(&file.path));
        !committed.is_ok_and(|text| text == file.text)
    };
    let stale = files().into_iter().filter(is_stale);
    let stale: Vec<_> = stale.map(|file| file.path).collect();
    assert!(stale.is_empty(), "{stale:?} are stale: run `{COMMAND}`");
}
