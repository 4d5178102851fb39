use std::{fs, io};

use poolwright_codegen::{files, repository_root};

fn main() -> io::Result<()> {
    for file in files() {
        println!("{}", file.path);
        let path = repository_root().join(&file.path);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        fs::write(path, file.text)?;
    }
    Ok(())
}
