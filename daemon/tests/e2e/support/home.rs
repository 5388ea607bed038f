//! A world's files and environment.

use std::fs;

use super::World;

impl World {
    /// A file in the home folder, or nothing if there is none.
    pub fn file(&self, name: &str) -> String {
        fs::read_to_string(self.home.join(name)).unwrap_or_default()
    }

    /// The files in termgate's folder that hold any of `texts`.
    pub fn files_holding(&self, texts: &[&str]) -> Vec<String> {
        let patterns = texts.iter().flat_map(|text| ["-e", text]);
        let found =
            self.command("grep").args(["-rlaF", "-Dskip"]).args(patterns).arg(&self.state).output();
        String::from_utf8(found.unwrap().stdout).unwrap().lines().map(String::from).collect()
    }

    /// Writes a file in the home folder, with the folders on its way.
    pub fn write(&self, name: &str, contents: &str) {
        let path = self.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn write_program(&self, name: &str, contents: &str) {
        self.write(name, contents);
        assert!(self.command("chmod").args(["+x", name]).status().unwrap().success());
    }

    pub fn variable(&self, name: &str) -> String {
        let environment = self.environment.borrow();
        environment.iter().find(|(other, _)| *other == name).unwrap().1.display().to_string()
    }

    /// Ahead of the other folders.
    pub fn put_on_path(&self, folder: &std::path::Path) {
        let mut environment = self.environment.borrow_mut();
        let (_, path) = environment.iter_mut().find(|(name, _)| *name == "PATH").unwrap();
        *path = format!("{}:{}", folder.display(), path.display()).into();
    }
}
