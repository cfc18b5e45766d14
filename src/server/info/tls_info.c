/* Valkey's section about certificates, on which alerts for their expiry are built. */
#include <inttypes.h>

#include "engine/registry/info.h"
#include "net/tls.h"

static void write_certificates(struct info *info) {
    static const char *const names[] = {
        [TLS_SERVER] = "server", [TLS_CLIENT] = "client", [TLS_ROLES] = "ca"};
    for (enum tls_role role = 0; role <= TLS_ROLES; role++) {
        struct certificate_facts facts = tls_certificate_facts(role);
        info_line(info, "tls_%s_cert_serial:%s", names[role],
                  *facts.serial ? facts.serial : "none");
        info_line(info, "tls_%s_cert_expires_in_seconds:%" PRId64, names[role], facts.seconds_left);
    }
}

const struct info_part tls_info[] = {{INFO_TLS, write_certificates}, {0}};
