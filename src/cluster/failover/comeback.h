/* comeback.h: a master whose data may be behind its replicas', as after a restart. It serves
 * nothing and feeds nobody until it has heard them, and then either resumes or yields to one. */
#pragma once
#include "cluster/failover/clerk.h"
#include "cluster/failover/members.h"
#include "cluster/failover/provenance.h"

void comeback_note_loaded(struct provenance provenance);

void comeback_begin(void);
void comeback_end(void);
bool comeback_is_under_way(void);

clerk_job *comeback_review(const struct db *db); /* Once the data is loaded. It may end it. */
