/* Every reader and picture, with each allocation failing in turn and the input cut at each byte. */
#include "check.h"

#include "format/format.h"
#include "profile/columns.h"
#include "render/render.h"

#define EXAMPLE(format, total, text)                                                               \
    {                                                                                              \
        format, total,                                                                             \
        {                                                                                          \
            text, sizeof(text) - 1                                                                 \
        }                                                                                          \
    }

static const struct example {
    const char *format;
    int64_t total; /* Of the last column. */
    struct ppu_bytes input;
} examples[] = {
    EXAMPLE("folded", 7, "# comment\nmain;a b 3\nmain;c 4\n"),
    EXAMPLE("heap text", 64,
            "heap profile: 1: 64 [2: 128] @ heapprofile\n1: 64 [2: 128] @ 0x401001 0x7001\n"
            "MAPPED_LIBRARIES:\nbuild=/b\n7000-8000 r-xp 00000000 00:00 1 /libc.so\n"
            "400000-500000: $build/app (@0) abcd\n"),
    EXAMPLE("jemalloc", 64,
            "heap_v2/1\n t*: 1: 64 [0: 0]\n@ 0x11\n t*: 1: 64 [0: 0]\n t0: 1: 64 [0: 0]\n"),
    EXAMPLE("contention text", 50, "--- mutex:\ncycles/second=2000000000\n100 1 @ 0x11\n"),
    EXAMPLE("Go count text", 2,
            "goroutine profile: total 2\n2 @ 0x11\n# labels: {\"k\":\"\\u00e9\"}\n"
            "#\t0x10\tmain.f+0x1\t/f.go:3\n"),
    EXAMPLE("goroutine dump", 1, "goroutine 1 [running]:\nmain.f(0x1)\n\t/f.go:3 +0x1\n"),
    EXAMPLE("thread text", 2,
            "--- Thread 1 (name: a/1) stack: ---\n PC: 0x10: f\n 0x21\n"
            "--- Thread 2 (name: b/2) stack: ---\n [same as previous thread]\n"),
    EXAMPLE("Java text", 6,
            "--- contentionz 1 ---\nformat = java\nresolution = microseconds\n"
            "sampling period = 2\n 3 1 @ 0x1\n 0x1 a.B.c (B.java:4)\n"),
    EXAMPLE("gperftools CPU", 2000,
            "\0\0\0\0\3\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0"
            "\2\0\0\0\1\0\0\0\x10\0\0\0"
            "\0\0\0\0\1\0\0\0\0\0\0\0"),
    EXAMPLE(
        "perf script", 10,
        "app 1 [000] 1.5: 10 cpu-clock:\n\t 4f f+0x1 (/app)\n  f.c:3\n\t 5f [unknown] (/x.so)\n"),
    EXAMPLE("V8", 5000,
            "{\"nodes\":[{\"id\":1,\"callFrame\":{\"functionName\":\"\",\"url\":\"a.js\"}}],"
            "\"samples\":[1],\"timeDeltas\":[5]}"),
    EXAMPLE("speedscope", 3,
            "{\"shared\":{\"frames\":[{\"name\":\"f\"}]},\"profiles\":[{\"type\":\"evented\","
            "\"unit\":\"none\",\"events\":[{\"type\":\"O\",\"frame\":0,\"at\":0},"
            "{\"type\":\"C\",\"frame\":0,\"at\":3}]}]}"),
};

static long allocations_until_fault;

static bool fail_once(__attribute__((unused)) enum ppu_fault fault)
{
    return allocations_until_fault-- == 0;
}

static ppu_status draw_everything(const struct ppu_profile *profile, struct ppu_buffer *out,
                                  struct ppu_error *err)
{
    struct ppu_view view = {
        .profile = profile, .column = profile->column_count - 1, .service = "a"};
    PPU_TRY(ppu_folded_write(profile, view.column, out, err));
    PPU_TRY(ppu_render_page(&view, out, err));
    PPU_TRY(ppu_render_svg(&view, out, err));
    PPU_TRY(ppu_render_dot(&view, out, err));
    return ppu_render_markdown(&view, "https://example.com/", out, err);
}

static ppu_status read_and_draw(struct ppu_bytes input, struct ppu_buffer *out,
                                struct ppu_error *err)
{
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    PPU_TRY(ppu_format_read(input, NULL, &loaded, NULL, err));
    return draw_everything(loaded.profiles.items[0], out, err);
}

TEST(each_format_is_told_by_content)
{
    for (size_t i = 0; i < PPU_COUNT(examples); i++) {
        PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
        struct ppu_error err;
        int64_t total = 0;
        assert_true(ppu_format_recognizes_start(examples[i].input));
        assert_ok(ppu_format_read(examples[i].input, NULL, &loaded, NULL, &err), err);
        const struct ppu_profile *profile = loaded.profiles.count ? loaded.profiles.items[0] : NULL;
        assert_string_equal(loaded.format, examples[i].format);
        assert_true(profile && ppu_column_total(profile, profile->column_count - 1, &total));
        assert_int_equal(total, examples[i].total);
    }
}

static enum ppu_content content_of(struct ppu_bytes input)
{
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    struct ppu_error err;
    ppu_status status = ppu_format_read(input, NULL, &loaded, NULL, &err);
    assert_int_equal(status == PPU_OK, loaded.profiles.count);
    return loaded.content;
}

TEST(content_is_told_on_failure_too)
{
    assert_int_equal(content_of(PPU_LITERAL("a;b 1\na;c x\n")), PPU_CONTENT_PROFILE);
    assert_int_equal(content_of(PPU_LITERAL(" \n")), PPU_CONTENT_EMPTY);
    assert_int_equal(content_of(PPU_LITERAL("a log\nof two lines\n")), PPU_CONTENT_TEXT);
    assert_int_equal(content_of(PPU_LITERAL("mode: set\n")), PPU_CONTENT_GO_TEST_OUTPUT);
    assert_int_equal(content_of(PPU_LITERAL("Nettrace")), PPU_CONTENT_UNREAD_PROFILE);
    assert_int_equal(content_of(PPU_LITERAL("\0\0\0\0")), PPU_CONTENT_OTHER);

    PPU_AUTO_BUFFER log = {0};
    for (int i = 0; i < 1001; i++) {
        ppu_buffer_puts(&log, "still starting up\n");
    }
    assert_int_equal(content_of(ppu_buffer_bytes(&log)), PPU_CONTENT_TEXT);
    ppu_buffer_puts(&log, "goroutine profile: total 1\n1 @ 0x1\n");
    assert_int_equal(content_of(ppu_buffer_bytes(&log)), PPU_CONTENT_UNREAD_PROFILE);
}

TEST(lack_of_memory_is_always_reported)
{
    for (size_t i = 0; i < PPU_COUNT(examples); i++) {
        bool fired = true;
        for (long nth = 0; fired; nth++) {
            PPU_AUTO_BUFFER out = {0};
            struct ppu_error err;
            allocations_until_fault = nth;
            ppu_fault_hook = fail_once;
            ppu_status status = read_and_draw(examples[i].input, &out, &err);
            ppu_fault_hook = NULL;
            fired = allocations_until_fault < 0;
            assert_int_equal(status, fired ? PPU_NO_MEMORY : PPU_OK);
        }
    }
}

TEST(a_cut_input_is_read_or_refused)
{
    for (size_t i = 0; i < PPU_COUNT(examples); i++) {
        for (size_t size = 0; size < examples[i].input.size; size++) {
            /* A copy of the exact size lets a sanitizer see a read past the end. */
            PPU_AUTO_FREE char *copy = ppu_malloc(size);
            PPU_AUTO_BUFFER out = {0};
            struct ppu_error err;
            assert_non_null(copy);
            memcpy(copy, examples[i].input.data, size);
            ppu_status status = read_and_draw((struct ppu_bytes){copy, size}, &out, &err);
            assert_true(status == PPU_OK || status == PPU_BAD_PROFILE || status == PPU_NOT_PROFILE);
        }
    }
}

TEST(the_index_page_escapes_names_and_links)
{
    struct ppu_listed_profile row = {
        .service = "<img src=x>", .size = 2048, .profile_path = "javascript:\"a.pb.gz"};
    PPU_AUTO_BUFFER out = {0};
    ppu_render_index_row(&row, &out);
    assert_contains(ppu_buffer_text(&out), "<td>&#60;img src=x&#62;</td>");
    assert_contains(ppu_buffer_text(&out), "href=\"javascript%3A%22a.pb.gz\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_is_told_by_content),
        cmocka_unit_test(content_is_told_on_failure_too),
        cmocka_unit_test(lack_of_memory_is_always_reported),
        cmocka_unit_test(a_cut_input_is_read_or_refused),
        cmocka_unit_test(the_index_page_escapes_names_and_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
