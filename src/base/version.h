/* version.h: what this server is, and which Redis it tells clients that it is. */
#pragma once

#define CINNABAR_VERSION "0.1.0"
#define REDIS_COMPATIBLE_VERSION "7.4.0"
