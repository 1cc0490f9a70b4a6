//! The search history graph: every test that has been made, and how it stands.

use indexmap::IndexMap;
use paradyn_model::diagnosis::{Test, Verdict};
use paradyn_model::{Focus, Path};

/// Later tests are made all the same, but not shown.
const MOST_TESTS: usize = 1000;

/// Tests by hypothesis and focus, parents first.
#[derive(Default)]
pub struct Graph(IndexMap<(String, Focus), Test>);

impl Graph {
    /// Begins a round. A test that is not made again keeps its verdict, and is no longer active.
    pub fn rest(&mut self) {
        self.0.values_mut().for_each(|test| test.active = false);
    }

    /// Enters a test, and returns its number.
    pub fn enter(
        &mut self,
        parent: Option<usize>,
        hypothesis: &str,
        path: Option<&Path>,
        verdict: Verdict,
        share: Option<f64>,
    ) -> Option<usize> {
        let key = key(hypothesis, path);
        if self.0.len() >= MOST_TESTS && !self.0.contains_key(&key) {
            return parent;
        }
        let parent = self.0.get(&key).map_or(parent.map(|p| p as u32), |known| known.parent);
        let (hypothesis, focus) = key.clone();
        let test = Test { hypothesis, focus, parent, verdict, active: true, share };
        Some(self.0.insert_full(key, test).0)
    }

    pub fn has(&self, hypothesis: &str, path: &Path) -> bool {
        self.0.contains_key(&key(hypothesis, Some(path)))
    }

    /// Notes a share that was found for the test as a whole. The largest stands.
    pub fn measure(&mut self, test: usize, share: Option<f64>) {
        self.0[test].share = self.0[test].share.into_iter().chain(share).reduce(f64::max);
    }

    /// What is true of a part is true of the whole, and what is in doubt there is not false.
    pub fn raise(&mut self, mut test: Option<usize>, verdict: Verdict) {
        while let Some((_, above)) = test.and_then(|index| self.0.get_index_mut(index)) {
            if verdict == Verdict::True || above.verdict == Verdict::False {
                above.verdict = verdict;
            }
            test = above.parent.map(|parent| parent as usize);
        }
    }

    pub fn tests(&self) -> Vec<Test> {
        self.0.values().cloned().collect()
    }
}

fn key(hypothesis: &str, path: Option<&Path>) -> (String, Focus) {
    (hypothesis.to_owned(), path.map_or(Focus::WHOLE, |path| Focus::WHOLE.with(path.clone())))
}
