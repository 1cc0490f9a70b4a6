// Every grain of a sediment is a task of its own. Repair: a task for 2,000 grains.
// build: g++ -fopenmp
// expect: TooSmallTasks; tasks; settle
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int STEPS = 200, GRAINS = 100000;

struct Grain {
  double height, speed;

  void fall() {
    speed += 0.01 * (9.8 - 0.4 * std::pow(speed, 1.8));
    height -= 0.01 * speed;
  }
};

void settle(Grain *grains) {
#pragma omp parallel
#pragma omp single
  {
#ifdef REPAIRED
#pragma omp taskloop grainsize(2000)
    for (int i = 0; i < GRAINS; i++) grains[i].fall();
#else
    for (int i = 0; i < GRAINS; i++) { // <tasks>
#pragma omp task
      grains[i].fall();
    } // </tasks>
#endif
  }
}

int main() {
  std::vector<Grain> grains;
  for (int i = 0; i < GRAINS; i++) grains.push_back({100 + 1e-3 * i, 1 + 1e-5 * i});
  for (int step = 0; step < STEPS; step++) settle(grains.data());
  double height = 0;
  for (auto &grain : grains) height += grain.height / GRAINS;
  std::printf("result %.12g\n", height);
}
