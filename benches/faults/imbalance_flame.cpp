// Only burning cells react, and all lie in the upper half. Transport, which is even, takes longer
// in all and uses the same helper. Repair: a dynamic schedule.
// build: clang++-19 -fopenmp
// expect: LoadImbalance; loop; react|arrhenius, Thread 1
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int STEPS = 300, CELLS = 8000;

namespace flame {
struct Cell { double heat, fuel; };

double arrhenius(double heat, double barrier) { return std::exp(-barrier / heat); } // <loop/>

void transport(Cell &cell) {
  double mixing = 0;
  for (int species = 1; species <= 120; species++) mixing += arrhenius(cell.heat, 0.1 * species);
  cell.heat += 1e-7 * mixing;
}

void react(Cell &cell) { // <loop>
  for (int substep = 0; substep < 100; substep++) {
    double burnt = 1e-5 * cell.fuel * arrhenius(cell.heat, 4);
    cell.fuel -= burnt;
    cell.heat += burnt;
  }
} // </loop>

void advance(std::vector<Cell> &cells) {
#ifdef REPAIRED
#pragma omp parallel for schedule(dynamic, 50)
#else
#pragma omp parallel for // <loop>
#endif
  for (int i = 0; i < CELLS; i++) {
    transport(cells[i]);
    if (cells[i].heat > 2) react(cells[i]);
  } // </loop>
}
} // namespace flame

int main() {
  std::vector<flame::Cell> cells(CELLS, {1, 1});
  for (int i = CELLS * 6 / 10; i < CELLS; i++) cells[i].heat = 3;
  for (int step = 0; step < STEPS; step++) flame::advance(cells);
  double fuel = 0;
  for (auto &cell : cells) fuel += cell.fuel;
  std::printf("result %.12g\n", fuel);
}
