//! From a wait to whoever caused it, and what they did meanwhile.

use std::ops::RangeInclusive;

use paradyn_model::{Focus, Path, Tree};

use crate::code::Code;
use crate::hypothesis::Case;
use crate::place::{ancestor, name, segment};
use crate::signal::{IO_CODE, SLEEP_CODE, Signal, WAIT_OBJECT, WORK_CODE};
use crate::team::Usage;
use crate::window::largest_first;
use crate::words::{in_code, who};

/// Something explains a delay if it is this part of it.
const EXPLAINS: f64 = 0.3;

/// A thread or a rank that others wait for.
#[derive(Clone)]
pub struct Culprit {
    /// It has wildcards if it stands for the same thread of every process.
    pub path: Path,
    /// Its part of the waiting that has a culprit.
    pub share: f64,
}

/// What a late thread does while the others wait.
pub enum Delay {
    Works(Option<Code>),
    Sleeps(Option<Code>),
    DoesIo(Option<Code>),
    InKernel,
    LacksCpu,
}

impl Case<'_, '_> {
    /// The focus for the code of `region`, as far as the budget allows one.
    pub fn within(&self, region: Option<&Path>) -> Focus {
        let region = region.filter(|_| self.can_follow_agent);
        region.map_or(Focus::WHOLE, |region| Focus::WHOLE.with(region.clone()))
    }

    /// Who is waited for most at `object`.
    pub fn culprit(&mut self, object: &Path) -> Option<Culprit> {
        let blamed = self.cite(WAIT_OBJECT)?.culprits(object);
        let all: f64 = blamed.iter().map(|(_, seconds)| seconds).sum();
        let &(worst, seconds) = blamed.first()?;
        let is_alike = |path: &Path| worst.depth() == 3 && segment(path, 2) == name(worst);
        let alike: f64 = blamed.iter().filter(|(path, _)| is_alike(path)).map(|(_, s)| s).sum();
        Some(match format!("/Machine/*/*/{}", name(worst)).parse() {
            Ok(path) if alike > seconds * 1.5 => Culprit { path, share: alike / all },
            _ => Culprit { path: worst.clone(), share: seconds / all },
        })
    }

    /// What `culprit` does in `region` that the others do not, for about `late` seconds a second.
    /// `None` if it does nothing more than they do, as when they take turns at being late.
    pub fn delay(&mut self, culprit: &Path, region: Option<&Path>, late: f64) -> Option<Delay> {
        let (team, focus) = (self.window.team()?.clone(), self.within(region));
        // A thread is compared with those of its process, and a process with all others.
        let peers =
            if culprit.depth() == 3 { ancestor(culprit, 2) } else { Path::root(culprit.tree) };
        let is_peer = |thread: &Path| peers.contains(thread) && !culprit.contains(thread);
        let more = |of: fn(&Usage) -> f64| {
            let own = team.mean(|thread| culprit.contains(thread), of);
            own.zip(team.mean(is_peer, of)).map_or(0.0, |(own, others)| own - others)
        };
        let count = |is_in: &dyn Fn(&Path) -> bool| {
            team.members.iter().filter(|(thread, _)| is_in(thread)).count().max(1) as f64
        };
        let others = count(&is_peer) / count(&|thread| culprit.contains(thread));
        let is_one_of_many = culprit.depth() == 3 && team.processes > 1.0;
        let around = if is_one_of_many { focus.with(peers.clone()) } else { focus };

        let mut extra = |signal: Signal, around: &Focus| {
            self.extra(signal.on(&around.with(culprit.clone())), signal.on(around), others)
        };
        let (code, is_enough) = (extra(WORK_CODE, &around), |more| more >= EXPLAINS * late);
        if code.as_ref().is_some_and(|code| is_enough(code.rate)) {
            return Some(Delay::Works(code));
        }
        let ways: [fn(&Usage) -> f64; 5] =
            [|u| u.work, |u| u.sleep, |u| u.io, |u| u.system, |u| u.queued];
        let (way, most) = *largest_first(ways.map(more).into_iter().enumerate()).first()?;
        let around = around.without(Tree::Region);
        is_enough(most).then_some(())?;
        Some(match way {
            0 => Delay::Works(code),
            1 => Delay::Sleeps(extra(SLEEP_CODE, &around)),
            2 => Delay::DoesIo(extra(IO_CODE, &around)),
            3 => Delay::InKernel,
            _ => Delay::LacksCpu,
        })
    }

    /// What threads in `region` do for a time that is `allowed`, and nearest to `likely`.
    pub fn doing(
        &mut self,
        region: Option<&Path>,
        allowed: RangeInclusive<f64>,
        likely: f64,
    ) -> Option<Delay> {
        let all = self.window.team()?.all;
        let work = WORK_CODE.on(&self.within(region));
        let ways: [(_, _, fn(_) -> _); 3] = [
            (all.work, work, Delay::Works),
            (all.sleep, SLEEP_CODE.into(), Delay::Sleeps),
            (all.io, IO_CODE.into(), Delay::DoesIo),
        ];
        let ways = ways.into_iter().filter(|(rate, ..)| rate >= allowed.start());
        let fits =
            ways.filter_map(|(_, pair, way)| Some((self.fitting(pair, &allowed, likely)?, way)));
        let (code, way) =
            fits.min_by(|a, b| (a.0.rate - likely).abs().total_cmp(&(b.0.rate - likely).abs()))?;
        Some(way(Some(code)))
    }

    /// What threads in `region` do most.
    pub fn mostly(&mut self, region: Option<&Path>) -> Option<Delay> {
        Some(match self.window.team()?.all {
            all if all.sleep > all.work => Delay::Sleeps(self.hottest(SLEEP_CODE)),
            all if all.io > all.work => Delay::DoesIo(self.hottest(IO_CODE)),
            _ => {
                let code = self.hottest(WORK_CODE.on(&self.within(region)));
                Delay::Works(code.or_else(|| self.hottest(WORK_CODE)))
            }
        })
    }
}

impl Delay {
    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::Works(code) | Self::Sleeps(code) | Self::DoesIo(code) => code.as_ref(),
            Self::InKernel | Self::LacksCpu => None,
        }
    }

    /// Whether an earlier finding is the reason for it.
    pub fn is_explained(&self, case: &Case) -> bool {
        let reasons: &[&str] = match self {
            Self::Works(_) | Self::Sleeps(_) => &[],
            Self::DoesIo(_) => &["ExcessiveIOBlockingTime", "TooManySmallIOOps"],
            Self::InKernel => &["ExcessivePageFaults", "TooManySmallIOOps"],
            Self::LacksCpu => &["Oversubscription"],
        };
        reasons.iter().any(|reason| case.has_found(reason))
    }

    /// A sentence in which `culprit` is `late` in some way.
    pub fn tell(&self, culprit: &Path, late: &str) -> String {
        let place = in_code(self.code());
        let doing = match self {
            Self::Works(_) => format!("it spends the extra time {place}"),
            Self::Sleeps(_) => format!("it sleeps {place}"),
            Self::DoesIo(_) => format!("it waits for I/O {place}"),
            Self::InKernel => "it spends the extra time in the kernel".to_owned(),
            Self::LacksCpu => "it has to share its CPU".to_owned(),
        };
        format!("{} {late}; {doing}.", who(culprit))
    }
}
