// One thread fills a large lattice once, walks on it, and writes it out in one call.
// build: g++
#include <cmath>
#include <cstdio>
#include <fstream>
#include <random>
#include <vector>

constexpr int STEPS = 32, SIDE = 2048;

void metropolis_sweep(std::vector<signed char> &spins, std::mt19937 &random) {
  auto at = [&](int i, int j) -> signed char & {
    return spins[(i + SIDE) % SIDE * SIDE + (j + SIDE) % SIDE];
  };
  std::uniform_real_distribution<float> chance;
  for (int i = 0; i < SIDE; i++)
    for (int j = 0; j < SIDE; j++) {
      int cost = 2 * at(i, j) * (at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1));
      if (chance(random) < std::exp(-0.45 * cost)) at(i, j) = -at(i, j);
    }
}

int main() {
  std::mt19937 random(1);
  std::vector<signed char> spins(SIDE * SIDE, 1);
  for (int step = 0; step < STEPS; step++) metropolis_sweep(spins, random);
  std::ofstream("spins.bin").write(reinterpret_cast<char *>(spins.data()), spins.size());
  long moment = 0;
  for (int spin : spins) moment += spin;
  std::printf("result %ld\n", moment);
}
