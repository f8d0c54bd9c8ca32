/* A stand-in for libnvidia-ml.so.1, so that NVIDIA's real Python binding can be tested with no card.
 *
 * Each fact is a file under $NVML_FACTS, such as 0/name. One that is missing is not supported.
 * Card N is device N, and its MIG slice M is device 100 * (N + 1) + M.
 * Built with OLD_DRIVER, it has only the older names of the calls that were renamed. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9 };
typedef long Handle; /* The device's number plus one, since a handle is never null. */
typedef struct { unsigned pid; unsigned long long memory; unsigned gpu_instance, compute_instance; } Process;

static int scan(Handle device, const char *fact, const char *format, ...) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%ld/%s", getenv("NVML_FACTS"), device - 1, fact);
    FILE *file = fopen(path, "r");
    if (!file) return NOT_SUPPORTED;
    va_list places;
    va_start(places, format);
    int found = vfscanf(file, format, places);
    va_end(places);
    fclose(file);
    return found > 0 ? SUCCESS : NOT_SUPPORTED;
}

static int exists(Handle device) {
    char uuid[80];
    return scan(device, "uuid", "%79s", uuid) == SUCCESS;
}

int nvmlInitWithFlags(unsigned flags) {
    char path[4096];
    snprintf(path, sizeof path, "%s/dev/nvidia0", getenv("NVML_FACTS"));
    return open(path, O_RDONLY | O_CLOEXEC) < 0 ? DRIVER_NOT_LOADED : SUCCESS; /* The real one keeps it open too. */
}

int nvmlSystemGetDriverVersion(char *text, unsigned size) { return snprintf(text, size, "550.54") < 0; }
int nvmlDeviceGetName(Handle d, char *text, unsigned size) { return scan(d, "name", "%95[^\n]", text); }
int nvmlDeviceGetUUID(Handle d, char *text, unsigned size) { return scan(d, "uuid", "%79s", text); }
int nvmlDeviceGetMaxMigDeviceCount(Handle d, unsigned *count) { return scan(d, "most_slices", "%u", count); }
int nvmlDeviceGetPowerUsage(Handle d, unsigned *milliwatts) { return scan(d, "milliwatts", "%u", milliwatts); }
int nvmlDeviceGetEnforcedPowerLimit(Handle d, unsigned *milliwatts) { return scan(d, "limit", "%u", milliwatts); }
int nvmlDeviceGetUtilizationRates(Handle d, unsigned *rates) { return scan(d, "utilisation", "%u", rates); }

int nvmlDeviceGetCount_v2(unsigned *count) {
    for (*count = 0; exists(*count + 1); ++*count) {}
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle *device) {
    int forbidden;
    *device = index + 1;
    return scan(*device, "forbidden", "%d", &forbidden) == SUCCESS ? NO_PERMISSION : SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Handle card, unsigned index, Handle *slice) {
    *slice = 100 * card + index + 1;
    return exists(*slice) ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetHandleByUUID(const char *wanted, Handle *device) {
    char uuid[80];
    for (*device = 1; scan(*device, "uuid", "%79s", uuid) == SUCCESS; ++*device)
        if (!strcmp(uuid, wanted)) return SUCCESS;
    return NOT_FOUND;
}

int nvmlDeviceGetClockInfo(Handle d, unsigned kind, unsigned *megahertz) {
    const char *kinds[] = {"graphics_clock", "sm_clock", "memory_clock", "video_clock"};
    return scan(d, kinds[kind], "%u", megahertz);
}

int nvmlDeviceGetTotalEnergyConsumption(Handle d, unsigned long long *millijoules) {
    double watts = 0;
    struct timespec now;
    int status = scan(d, "counted_watts", "%lf", &watts);
    clock_gettime(CLOCK_MONOTONIC, &now);
    *millijoules = (1ULL << 40) + 1000 * watts * (now.tv_sec + now.tv_nsec / 1e9);
    return status;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Handle d, unsigned *count, Process *processes) {
    unsigned pids[3] = {0}, room = *count;
    scan(d, "pids", "%u %u %u", pids, pids + 1, pids + 2);
    for (*count = 0; *count < 3 && pids[*count]; ++*count)
        if (*count < room) processes[*count] = (Process){pids[*count], 1 << 20};
    return *count > room ? INSUFFICIENT_SIZE : SUCCESS;
}

#ifdef OLD_DRIVER
int nvmlDeviceGetTemperature(Handle d, unsigned sensor, unsigned *degrees) { return scan(d, "degrees", "%u", degrees); }
int nvmlDeviceGetCurrentClocksThrottleReasons(Handle d, unsigned long long *bits) { return scan(d, "reasons", "%llu", bits); }
#else
int nvmlDeviceGetTemperatureV(Handle d, int *fields) { return scan(d, "degrees", "%d", fields + 2); }
int nvmlDeviceGetCurrentClocksEventReasons(Handle d, unsigned long long *bits) { return scan(d, "reasons", "%llu", bits); }
#endif
