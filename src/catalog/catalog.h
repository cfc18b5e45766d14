/* catalog.h: the types of value that this server has, and its data commands. */
#pragma once

/* Call one of them, once. */
void catalog_register(void);  /* With all their commands and settings. */
void catalog_add_types(void); /* Only enough to hold, read and write values. */
