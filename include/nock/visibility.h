/* NOCK_API marks what the shared library exports. */
#pragma once

#ifdef __cplusplus
#define NOCK_API [[gnu::visibility("default")]]
#else
#define NOCK_API __attribute__((visibility("default")))
#endif
