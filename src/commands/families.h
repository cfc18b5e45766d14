/* families.h: the data commands. */
#pragma once

void families_register(void); /* With their settings. */
