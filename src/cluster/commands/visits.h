/* visits.h: CLUSTER PEER, by which another node calls this one. See peers/meeting.h. Its connection
 * stops being a client, and goes to the thread for that purpose. */
#pragma once

void visits_start(void);
