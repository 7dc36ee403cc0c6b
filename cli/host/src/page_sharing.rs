//! The kernel's merging of equal pages (KSM). The forks of one snapshot begin with the same memory.

use std::path::Path;

use crate::Finding;

const FIX: &str = "If its users trust each other, run `echo 1 | sudo tee /sys/kernel/mm/ksm/run`, or install ksmtuned. \
                   It costs processor time, and lets a guest find out whether another holds the same data";

/// Nothing where the kernel has none, or there is nothing to share.
pub fn advice(root: &Path, forks: usize) -> Option<Finding> {
    let setting = std::fs::read_to_string(root.join("sys/kernel/mm/ksm/run")).ok().filter(|_| forks > 1)?;
    Some(match setting.trim() {
        "1" => Finding::ok("this host merges equal pages of memory (KSM)"),
        _ => Finding {
            fix: Some(FIX.into()),
            ..Finding::ok(format!("{forks} forks could share memory, but KSM is off"))
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Level;

    #[test]
    fn it_is_advice_for_several_forks_and_never_a_warning() {
        let root = tempfile::tempdir().unwrap();
        assert!(advice(root.path(), 2).is_none());
        let folder = root.path().join("sys/kernel/mm/ksm");
        std::fs::create_dir_all(&folder).unwrap();
        let with = |setting: &str, forks| {
            std::fs::write(folder.join("run"), setting).unwrap();
            advice(root.path(), forks).map(|finding| (finding.level, finding.fix.is_some()))
        };
        assert_eq!(
            [with("0\n", 1), with("0\n", 2), with("1\n", 2)],
            [None, Some((Level::Ok, true)), Some((Level::Ok, false))]
        );
    }
}
