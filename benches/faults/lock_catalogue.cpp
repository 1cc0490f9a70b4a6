// A catalogue fits each spectrum while it holds its mutex. Another mutex, taken as often, is
// harmless. Repair: lock only to store the fit.
// build: g++ -pthread
// expect: LockContention; lock; fit_redshift|Catalogue::add
#include <cmath>
#include <cstdio>
#include <mutex>
#include <thread>
#include <vector>

constexpr int STEPS = 16000;

double fit_redshift(int star) { // <lock>
  double weighted = 0, flux = 0;
  for (int pixel = 0; pixel < 30000; pixel++) {
    double offset = (pixel - 12000 - star % 5000) * 1e-4, line = std::exp(-offset * offset);
    weighted += pixel * line;
    flux += line;
  }
  return weighted / flux / 12000 - 1;
} // </lock>

struct Catalogue {
  std::mutex mutex;
  std::vector<double> redshifts;

  void add(int star) { // <lock>
#ifdef REPAIRED
    double redshift = fit_redshift(star);
    std::lock_guard<std::mutex> guard(mutex);
#else
    std::lock_guard<std::mutex> guard(mutex);
    double redshift = fit_redshift(star);
#endif
    redshifts.push_back(redshift);
  } // </lock>
};

int main() {
  Catalogue catalogue;
  std::mutex queue;
  int next = 0;
  auto take = [&] {
    std::lock_guard<std::mutex> guard(queue);
    return next++;
  };
  auto work = [&] {
    for (int star = take(); star < STEPS; star = take()) catalogue.add(star);
  };
  std::thread first(work), second(work);
  first.join();
  second.join();
  double sum = 0;
  for (double redshift : catalogue.redshifts) sum += redshift;
  std::printf("result %.12g\n", sum);
}
