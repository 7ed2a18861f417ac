//! The file that one job streams its traces to.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use super::Error;
use crate::trace::{Entry, TraceWriter};

/// It is not buffered, so a crash loses no call that had ended.
pub(super) struct Journal {
    pub path: PathBuf,
    file: File,
    writer: TraceWriter<File>,
    /// Where the last trace begins.
    mark: u64,
}

impl Journal {
    pub fn create(prefix: &Path, job: usize) -> Result<Journal, Error> {
        let mut path = prefix.to_owned();
        path.as_mut_os_string().push(format!("job-{job}.jsonl"));
        let open = || {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            let file = File::create(&path)?;
            Ok((TraceWriter::new(file.try_clone()?), file))
        };
        let (writer, file) = open().map_err(|error| Error::Trace(path.clone(), error))?;
        Ok(Journal { path, file, writer, mark: 0 })
    }

    pub fn begin(&mut self, name: &str) -> Result<(), Error> {
        self.attempt(|journal| {
            journal.mark = journal.file.stream_position()?;
            journal.writer.begin(name)
        })
    }

    pub fn write(&mut self, entry: &Entry) -> Result<(), Error> {
        self.attempt(|journal| journal.writer.write(entry))
    }

    /// Takes back the last trace, because calls that are not in it may have changed its answers.
    pub fn retract(&mut self) -> Result<(), Error> {
        self.attempt(|journal| {
            journal.file.set_len(journal.mark)?;
            journal.file.seek(io::SeekFrom::Start(journal.mark)).map(drop)
        })
    }

    /// The file's path, unless it has no trace: then it is removed.
    pub fn close(mut self) -> Option<PathBuf> {
        let is_empty = self.file.stream_position().is_ok_and(|length| length == 0);
        (!is_empty || std::fs::remove_file(&self.path).is_err()).then_some(self.path)
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<(), Error> {
        work(self).map_err(|error| Error::Trace(self.path.clone(), error))
    }
}
