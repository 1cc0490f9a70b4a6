/* Loads each library in turn and calls it, as Python does. A first word of "unload" closes each
   before the next, and "global" offers the first one's symbols to the others. */
#include "scenes.h"
#include <dlfcn.h>

int main(int count, char **words) {
    for (int i = 2; i < count; i++) {
        int scope = i == 2 && !strcmp(words[1], "global") ? RTLD_GLOBAL : RTLD_LOCAL;
        void *library = dlopen(words[i], RTLD_NOW | scope);
        assert(library);
        ((void (*)(int))dlsym(library, "work"))(3 + i);
        assert(!dlerror());
        if (!strcmp(words[1], "unload")) dlclose(library);
    }
}
