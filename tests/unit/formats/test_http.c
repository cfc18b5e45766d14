#include "check.h"
#include "formats/http.h"
#include "server/metrics/prometheus.h"

static enum http_status verdict(const char *text) {
    return http_parse(slice_of(text), &(struct http_request){0});
}

static void test_requests(void **state) {
    struct http_request request;
    CHECK(http_parse(S("HEAD /a?b=c HTTP/1.1\r\nHost: x\r\n\r\n"), &request) == HTTP_OK);
    CHECK_SLICE(request.path, "/a");
    CHECK(!request.wants_body);
    CHECK(verdict("GET / HTTP/1.0\n\n") == HTTP_OK);
    CHECK(verdict("GET / HTTP/1.1\r\nHost: x\r\n") == HTTP_INCOMPLETE);
    CHECK(verdict("POST / HTTP/1.1\r\n\r\n") == HTTP_BAD_METHOD);
    CHECK(verdict("*1\r\n") == HTTP_BAD_REQUEST);
    static const char endless[HTTP_HEAD_LIMIT];
    CHECK(http_parse((struct slice){endless, sizeof endless}, &request) == HTTP_HEAD_TOO_LARGE);
}

/* Each prefix is parsed in a block of its exact size, so that a sanitizer sees any overrun. */
static void test_verdicts_on_damaged_requests_stand(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 5000; round++) {
        char text[] = "GET /metrics?x HTTP/1.1\r\nA: b\r\n\r\nmore";
        for (uint64_t n = rng_below(&rng, 4); n > 0; n--)
            text[rng_below(&rng, sizeof text)] = "\r\n /?\xffG"[rng_below(&rng, 8)];
        enum http_status before = HTTP_INCOMPLETE;
        for (size_t size = 1; size <= sizeof text; size++) {
            char *block = memory_copy(text, size);
            struct http_request request;
            enum http_status status = http_parse((struct slice){block, size}, &request);
            CHECK(before == HTTP_INCOMPLETE || status == before);
            CHECK(status != HTTP_OK || slice_starts_with(request.path, S("/")));
            before = status;
            memory_free(block);
        }
    }
}

static void test_labels_stay_text(void **state) {
    struct buffer out = {0};
    prometheus_translate(&out, S("loading_eta:3\r\nerrorstat_a\"}\\\xff:count=2\r\n"));
    assert_string_equal(buffer_text(&out),
                        "# HELP cinnabar_errors_total Error replies, by their first word.\n"
                        "# TYPE cinnabar_errors_total counter\n"
                        "cinnabar_errors_total{code=\"a\\\"}\\\\\\\\xff\"} 2\n");
    buffer_free(&out);
}

RUN_TESTS(TEST(test_requests), TEST(test_verdicts_on_damaged_requests_stand),
          TEST(test_labels_stay_text))
