#include "runner/places/decode.h"

#include "runner/base/unit.h"

#include <string.h>

/* These are only decoded, so the processor need not have AVX-512. */
__asm__(".text\n"
        ".type rounds_to_zero, @function\n"
        "rounds_to_zero:\n"
        "    vfmadd213pd {rz-sae}, %zmm0, %zmm0, %zmm0\n"
        "    vpternlogq $0xf8, 64(%rip), %zmm1, %zmm2\n"
        "    kmovd %k0, %eax\n"
        "    ret\n"
        ".size rounds_to_zero, . - rounds_to_zero\n"
        ".type holds_data, @function\n"
        "holds_data:\n"
        "    jmp 1f\n"
        "    .byte 0xb8\n"
        "1:  nop; nop; nop; nop; ret\n"
        ".size holds_data, . - holds_data\n");

static instructions_t decode(const char *name)
{
    g_autoptr(module_t) module = module_open("/proc/self/exe");

    EACH (function, module->functions) {
        if (strcmp(function->symbol, name) == 0) {
            return decode_function(module, function);
        }
    }
    return (instructions_t){0};
}

UNIT(avx512_instructions_have_their_true_lengths)
{
    static const uint8_t lengths[] = {6, 11, 4, 1};
    instructions_t code = decode("rounds_to_zero");

    assert_int_equal(code.count, sizeof(lengths));
    for (size_t i = 0; i < code.count && i < sizeof(lengths); i++) {
        assert_int_equal(code.items[i].site.length, lengths[i]);
        assert_int_equal(code.items[i].site.displacement_at, i == 1 ? 6 : 0);
    }
    g_free(code.items);
}

UNIT(a_function_with_data_in_it_gets_only_its_entry_and_is_reported)
{
    instructions_t code = decode("holds_data");

    assert_int_equal(code.count, 1);
    assert_true(strings_has(&undecoded_functions, "holds_data"));
    g_free(code.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(avx512_instructions_have_their_true_lengths),
        cmocka_unit_test(a_function_with_data_in_it_gets_only_its_entry_and_is_reported)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
