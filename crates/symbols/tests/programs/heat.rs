unsafe extern "C" {
    safe fn stop();
}

mod solver {
    #[inline(always)]
    fn relax() {
        super::stop(); // @relax
        std::hint::black_box(());
    }

    #[inline(never)]
    pub fn step() {
        relax();
    }
}

fn main() {
    solver::step();
    std::hint::black_box(());
}
