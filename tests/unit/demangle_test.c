#include "check.h"

#include "symbolize/demangle.h"

TEST(names_lose_parameters_and_template_arguments)
{
    static const char *const cases[][2] = {
        {"_ZN3foo3barEi", "foo::bar"},
        {"__ZN3foo3barEi", "foo::bar"},
        {"_ZN3foo3barEi.cold", "foo::bar"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
        {"_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work"},
        {"_ZN1AIiElsIcEEvT_", "A::operator<<"},
        {"_ZNK1AIiEltERKS0_", "A::operator<"},
        {"_ZNK1AIiEptEv", "A::operator->"},
        {"_ZZN1A3runEiENKUlvE_clEv", "A::run()::{lambda()#1}::operator()"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN28_$LT$A$u20$as$u20$b..Run$GT$3run17h0123456789abcdefE", "<A as b::Run>::run"},
        {"_RINvCs1234_5crate4workmE", "crate::work"},
    };
    PPU_AUTO_BUFFER name = {0};
    for (size_t i = 0; i < PPU_COUNT(cases); i++) {
        assert_true(ppu_demangle(cases[i][0], PPU_DEMANGLE_SHORT, &name));
        assert_string_equal(ppu_buffer_text(&name), cases[i][1]);
    }
}

TEST(other_styles_keep_more)
{
    PPU_AUTO_BUFFER name = {0};
    assert_true(ppu_demangle("_ZN1AIiE3runEc", PPU_DEMANGLE_TEMPLATES, &name));
    assert_string_equal(ppu_buffer_text(&name), "A<int>::run");
    assert_true(ppu_demangle("_ZN1AIiE3runEc", PPU_DEMANGLE_FULL, &name));
    assert_string_equal(ppu_buffer_text(&name), "A<int>::run(char)");
    assert_false(ppu_demangle("_ZN1AIiE3runEc", PPU_DEMANGLE_NONE, &name));
}

TEST(other_names_are_left_alone)
{
    static const char *const names[] = {
        "", "_", "_Z", "_Run", "i", "<module>", "main.(*T[int]).Run"};
    PPU_AUTO_BUFFER name = {0};
    for (size_t i = 0; i < PPU_COUNT(names); i++) {
        assert_false(ppu_demangle(names[i], PPU_DEMANGLE_SHORT, &name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_parameters_and_template_arguments),
        cmocka_unit_test(other_styles_keep_more),
        cmocka_unit_test(other_names_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
