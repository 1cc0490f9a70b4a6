//! Finds the OpenMP runtime that a call would have reached without the agent.
//!
//! Usually one was loaded with the program, and serves everybody. But Python's packages each bring
//! a copy of their own, and a region must run in the copy that answers its other calls.

use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};

use paradyn_shm::Note;

use crate::gomp::Function;
use crate::loader::{self, Object, Scope};
use crate::process::{Process, objects_at_start};
use crate::sys;

/// A loaded runtime. It is kept loaded for good.
pub struct Runtime {
    /// By [`Function`]; zero where it has none.
    functions: [usize; Function::NAMES.len()],
    /// Whether its `GOMP_*` are libgomp's. libomp has them too, and reports them through OMPT.
    pub is_gomp: bool,
    /// Whether we have found out if it reports to us.
    pub is_checked: AtomicBool,
    start: usize,
    older: Option<&'static Runtime>,
}

/// The runtime that serves the code in a range.
struct Client {
    range: Range<usize>,
    runtime: &'static Runtime,
    /// [`loader::unloads`] when this was last found to hold.
    unloads: AtomicU32,
    older: Option<&'static Client>,
}

static UNIVERSAL: AtomicPtr<Runtime> = AtomicPtr::new(core::ptr::null_mut());
static RUNTIMES: AtomicPtr<Runtime> = AtomicPtr::new(core::ptr::null_mut());
static CLIENTS: AtomicPtr<Client> = AtomicPtr::new(core::ptr::null_mut());

impl Runtime {
    /// The runtime that serves the code at `address`.
    #[inline(always)]
    pub fn of(address: usize) -> &'static Self {
        head(&UNIVERSAL).unwrap_or_else(|| Self::of_client(address))
    }

    /// Whether one runtime serves everybody.
    #[inline(always)]
    pub fn is_universal() -> bool {
        head(&UNIVERSAL).is_some()
    }

    /// The runtime that serves LLVM's own calls from the code at `address`.
    pub fn llvms_of(address: usize) -> &'static Self {
        let usual = Self::of(address);
        if usual.functions[Function::__kmpc_fork_call as usize] != 0 {
            return usual;
        }
        // The program has libgomp, and a library that it loaded later has libomp, which refuses to
        // run beside a copy of itself.
        let own = || {
            let provider = own_provider(&Object::at(address)?)?;
            Some(Self::load(&provider, provider.scope()?))
        };
        Self::all().find(|runtime| !runtime.is_gomp).or_else(own).unwrap_or(usual)
    }

    /// Has the next region find out anew whether its runtime reports to us.
    pub fn check_all_again() {
        Self::all().for_each(|runtime| runtime.is_checked.store(false, Relaxed));
        FORK_CALL.store(0, Relaxed);
    }

    fn all() -> impl Iterator<Item = &'static Self> {
        core::iter::successors(head(&RUNTIMES), |runtime| runtime.older)
    }

    /// The address of its `function`.
    #[inline(always)]
    pub fn address(&self, function: Function) -> usize {
        match self.functions[function as usize] {
            0 => sys::abort(),
            address => address,
        }
    }

    /// Calls one of its functions that take nothing and return an `int`.
    #[inline(always)]
    pub fn ask(&self, function: Function) -> u32 {
        // SAFETY: that is the type of those that are asked.
        unsafe { loader::function::<extern "C" fn() -> u32>(self.address(function))() }
    }

    #[inline(never)]
    fn of_client(address: usize) -> &'static Self {
        let unloads = loader::unloads();
        let clients = || core::iter::successors(head(&CLIENTS), |client| client.older);
        let holds = |c: &&Client| c.range.contains(&address) && c.unloads.load(Relaxed) == unloads;
        if let Some(client) = clients().find(holds) {
            return client.runtime;
        }
        let object = Object::at(address);
        let Some(runtime) = Self::find(object.as_ref()) else { return Self::guess(address) };
        let range = object.map_or(address..address + 1, |object| object.range);
        match clients().find(|c| c.range == range && core::ptr::eq(c.runtime, runtime)) {
            Some(client) => client.unloads.store(unloads, Relaxed),
            None => {
                let client = Client { range, runtime, unloads: unloads.into(), older: None };
                push(&CLIENTS, client, |client, older| client.older = older);
            }
        }
        runtime
    }

    /// Follows the loader: the global scope as it was when `client` was loaded, then its own.
    fn find(client: Option<&Object>) -> Option<&'static Self> {
        let global = provider(Scope::NEXT);
        if let Some(global) = global.as_ref().filter(|global| global.rank < objects_at_start()) {
            let runtime = Self::load(global, Scope::NEXT);
            UNIVERSAL.store(core::ptr::from_ref(runtime).cast_mut(), Release);
            return Some(runtime);
        }
        let is_earlier = |global: &Object| client.is_none_or(|client| global.rank < client.rank);
        let own = || client.and_then(own_provider);
        let provider = global.clone().filter(is_earlier).or_else(own).or(global)?;
        Some(Self::load(&provider, provider.scope()?))
    }

    /// After a tail call the return address says nothing, and a library need not name its runtime.
    #[cold]
    fn guess(address: usize) -> &'static Self {
        let of_region = crate::recorder::Thread::existing().and_then(|t| t.gomp.runtime.get());
        let any = || {
            let provider =
                (0..).map_while(Object::ranked).find_map(|object| own_provider(&object))?;
            Some(Self::load(&provider, provider.scope()?))
        };
        // The program has looked for a runtime, has found our wrapper, and now calls it.
        let systems = || {
            let scope = Scope::load(c"libgomp.so.1")?;
            Some(Self::load(&provider(scope)?, scope))
        };
        let runtime = of_region.or_else(|| head(&RUNTIMES)).or_else(any).or_else(systems);
        let runtime = runtime.unwrap_or_else(|| sys::abort());
        // With only one there is no doubt, and the loader need not be asked again.
        if runtime.older.is_none() && head(&RUNTIMES).is_some_and(|r| core::ptr::eq(r, runtime)) {
            let (range, unloads) = (address..address + 1, loader::unloads().into());
            push(&CLIENTS, Client { range, runtime, unloads, older: None }, |c, o| c.older = o);
        }
        runtime
    }

    /// Looks up every function now: a worker could not, while its opener is within `dlopen`.
    fn load(object: &Object, scope: Scope) -> &'static Self {
        if let Some(known) = Self::all().find(|runtime| runtime.start == object.range.start) {
            return known;
        }
        let functions = Function::NAMES.map(|name| scope.find(name).unwrap_or(0));
        let is_gomp = !object.range.contains(&functions[Function::__kmpc_fork_call as usize]);
        if is_gomp {
            Process::note(Note::Gomp);
        }
        let (is_checked, start) = (AtomicBool::new(false), object.range.start);
        let runtime = Self { functions, is_gomp, is_checked, start, older: None };
        push(&RUNTIMES, runtime, |runtime, older| runtime.older = older)
    }
}

/// The runtime that `scope` leads to, other than the agent itself.
fn provider(scope: Scope) -> Option<Object> {
    let address = scope.find(c"GOMP_barrier").or_else(|| scope.find(c"__kmpc_fork_call"))?;
    Object::at(address).filter(|object| !object.range.contains(&(&raw const UNIVERSAL).addr()))
}

fn own_provider(client: &Object) -> Option<Object> {
    let scope = client.scope()?;
    let provider = provider(scope);
    scope.release();
    provider
}

/// The front of a list that [`push`] makes.
#[inline(always)]
pub fn head<T>(list: &AtomicPtr<T>) -> Option<&'static T> {
    // SAFETY: it is null or comes from `push`, whose records are never freed.
    unsafe { list.load(Acquire).as_ref() }
}

/// Puts `value` at the front of `list`, after `link` has told it what comes next.
pub fn push<T>(list: &AtomicPtr<T>, value: T, link: fn(&mut T, Option<&'static T>)) -> &'static T {
    let place = sys::map(size_of::<T>()).unwrap_or_else(|| sys::abort()).cast::<T>().as_ptr();
    // SAFETY: the memory is new and large enough, and is ours alone until the update succeeds.
    unsafe {
        place.write(value);
        list.update(Release, Acquire, |older| {
            link(&mut *place, older.as_ref());
            place
        });
        &*place
    }
}

/// Where `__kmpc_fork_call` goes, once that is the same for every caller.
static FORK_CALL: AtomicUsize = AtomicUsize::new(0);

// OMPT gives only a region's return address, which a tail call loses. This notes its function.
// The version hides it from `dlsym`, with which programs tell libomp from libgomp.
entry_point!(
    __kmpc_fork_call ["VERSION"],
    concat!(store_local!(third_argument, 8), jump_to_found!()),
    known = sym FORK_CALL,
    find = sym find_fork_call
);

extern "C" fn find_fork_call() -> usize {
    let runtime = Runtime::llvms_of(crate::arch::local().outlined.get());
    crate::ompt::check_reports(runtime);
    let address = runtime.address(Function::__kmpc_fork_call);
    if head(&UNIVERSAL).is_some_and(|universal| core::ptr::eq(universal, runtime)) {
        FORK_CALL.store(address, Relaxed);
    }
    address
}
