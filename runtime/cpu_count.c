#include "runtime/cpu_count.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first two numbers in a file. A word, such as "max", or a missing file reads as zeros. */
static void read_two_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[PATH_MAX], line[64] = "";
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = length < (int)sizeof path ? fopen(path, "re") : NULL;
    if (file) {
        if (!fgets(line, sizeof line, file)) line[0] = '\0';
        (void)fclose(file);
    }
    char *rest = NULL;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static long long group_cpus(const char *folder) {
    long long quota[2], period[2];
    read_two_numbers(folder, "cpu.max", quota);
    period[0] = quota[1];
    if (quota[0] <= 0) { /* version 1 has a file for each */
        read_two_numbers(folder, "cpu.cfs_quota_us", quota);
        read_two_numbers(folder, "cpu.cfs_period_us", period);
    }
    if (quota[0] <= 0 || period[0] <= 0) return INT_MAX;
    /* Rounded down: a pool that spins past its quota is stopped for the rest of each period. */
    return quota[0] < period[0] ? 1 : quota[0] / period[0];
}

/* `line` is "ID:CONTROLLERS:PATH". The quotas of the group's ancestors apply too. */
static int limit_by_hierarchy(int cpus, const char *root, char *line) {
    char *rest = strsep(&line, "\n"), folder[PATH_MAX];
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":");
    if (!rest || (*controllers && !strstr(controllers, "cpu"))) return cpus;
    if (snprintf(folder, sizeof folder, "%s/%s%s/", root, controllers, rest) >= (int)sizeof folder)
        return cpus;
    for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        long long limit = group_cpus(folder);
        if (limit < cpus) cpus = (int)limit;
    }
    return cpus;
}

int pgc_cgroup_cpus(const char *membership, const char *root) {
    int cpus = INT_MAX;
    FILE *file = fopen(membership, "re");
    if (!file) return cpus;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) cpus = limit_by_hierarchy(cpus, root, line);
    (void)fclose(file);
    return cpus;
}

int pgc_allowed_cpus(void) {
    cpu_set_t mask;
    return sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                         : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int pgc_available_cpus(void) {
    int cpus = pgc_allowed_cpus(), quota = pgc_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup");
    return cpus < 1 ? 1 : cpus < quota ? cpus : quota;
}
