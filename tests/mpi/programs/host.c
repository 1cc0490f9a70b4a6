// Loads each plugin for itself alone, as Python does, and runs its `main`.
#include <dlfcn.h>

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    int (*run)(int, char **) = dlsym(dlopen(argv[i], RTLD_NOW | RTLD_LOCAL), "main");
    if (run(1, argv) != 0) return 1;
  }
}
