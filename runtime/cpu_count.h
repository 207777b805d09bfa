/* How many threads this process can keep busy. */
#ifndef PGC_RUNTIME_CPU_COUNT_H
#define PGC_RUNTIME_CPU_COUNT_H

/* The processors in the calling thread's affinity mask. */
int pgc_allowed_cpus(void);
/* Those, within its cgroups' quotas. */
int pgc_available_cpus(void);

/* The whole processors, at least 1, that the tightest quota pays for; INT_MAX without one.
 * `membership` is a file like /proc/self/cgroup, and `root` a folder like /sys/fs/cgroup. */
int pgc_cgroup_cpus(const char *membership, const char *root);

#endif
