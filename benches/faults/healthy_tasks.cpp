// A merge sort whose tasks have a cut-off, on many arrays at once.
// build: clang++-19 -fopenmp
#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

constexpr int STEPS = 160, SAMPLES = 100000, CUT_OFF = 8000;

void merge_sort(double *first, double *last) {
  if (last - first < CUT_OFF) return std::sort(first, last);
  double *middle = first + (last - first) / 2;
#pragma omp task
  merge_sort(first, middle);
  merge_sort(middle, last);
#pragma omp taskwait
  std::inplace_merge(first, middle, last);
}

double median_of_trial(int seed) {
  std::mt19937_64 random(seed);
  std::lognormal_distribution<double> income;
  std::vector<double> samples(SAMPLES);
  for (double &each : samples) each = income(random);
  merge_sort(samples.data(), samples.data() + SAMPLES);
  return samples[SAMPLES / 2];
}

int main() {
  std::vector<double> medians(STEPS);
#pragma omp parallel
#pragma omp single
  for (int trial = 0; trial < STEPS; trial++) {
#pragma omp task
    medians[trial] = median_of_trial(trial);
  }
  std::printf("result %.12g\n", *std::max_element(medians.begin(), medians.end()));
}
