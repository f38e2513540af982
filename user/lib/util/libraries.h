/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which optional libraries this build has; see user/libraries.mk. Test these with a plain
 * if: what only a left-out library's branch calls is then dropped before it is missed.
 */
#ifndef PMU_USER_LIBRARIES_H
#define PMU_USER_LIBRARIES_H

#ifndef WITH_zydis
#define WITH_zydis	1
#endif
#ifndef WITH_capstone
#define WITH_capstone	1
#endif
#ifndef WITH_libipt
#define WITH_libipt	1
#endif
#ifndef WITH_opencsd
#define WITH_opencsd	1
#endif
#ifndef WITH_libmnl
#define WITH_libmnl	1
#endif

/* Ends a message that begins with what was asked for. */
#define NEEDS_LIBRARY(name)	" needs " name ", and this pmu-user was built without it"

#endif /* PMU_USER_LIBRARIES_H */
