/* Three static loops in one region, for which GCC asks the runtime only once. */
int cells[100];

int main(void) {
#pragma omp parallel num_threads(2)
    for (int pass = 0; pass < 3; pass++) {
#pragma omp for
        for (int i = 0; i < 100; i++) cells[i]++;
    }
}
