/* acl_setup.h: where users come from: requirepass, `user` lines and the ACL file. */
#pragma once
#include "engine/registry/command.h"

/* Fills the directory once the settings have been read, or refuses to start. */
void acl_setup_start(void);

client_handler cmd_acl_load;
data_handler cmd_acl_save;
