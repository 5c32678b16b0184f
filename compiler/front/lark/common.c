/* The terminals that a grammar can import, as patterns. */
#include "front/lark/lark.h"
#include "json/json.h"

#define SIGN "[+-]?"
#define DECIMAL "[0-9]+\\.[0-9]*|\\.[0-9]+"
#define EXPONENT "[eE]" SIGN "[0-9]+"
#define FLOAT "[0-9]+" EXPONENT "|(?:" DECIMAL ")(?:" EXPONENT ")?"
#define NUMBER FLOAT "|[0-9]+"
#define INSIDE_QUOTES "(?:[^\"\\\\\\n]|\\\\.)*"

static const struct {
    const char *module, *name, *pattern;
} TERMINALS[] = {
    {"common", "DIGIT", "[0-9]"},
    {"common", "HEXDIGIT", "[0-9A-Fa-f]"},
    {"common", "INT", "[0-9]+"},
    {"common", "SIGNED_INT", SIGN "[0-9]+"},
    {"common", "DECIMAL", DECIMAL},
    {"common", "_EXP", EXPONENT},
    {"common", "FLOAT", FLOAT},
    {"common", "SIGNED_FLOAT", SIGN "(?:" FLOAT ")"},
    {"common", "NUMBER", NUMBER},
    {"common", "SIGNED_NUMBER", SIGN "(?:" NUMBER ")"},
    {"common", "_STRING_INNER", ".*?"},
    {"common", "_STRING_ESC_INNER", INSIDE_QUOTES},
    {"common", "ESCAPED_STRING", "\"" INSIDE_QUOTES "\""},
    {"common", "LCASE_LETTER", "[a-z]"},
    {"common", "UCASE_LETTER", "[A-Z]"},
    {"common", "LETTER", "[A-Za-z]"},
    {"common", "WORD", "[A-Za-z]+"},
    {"common", "CNAME", "[A-Za-z_][A-Za-z0-9_]*"},
    {"common", "WS_INLINE", "[ \\t]+"},
    {"common", "WS", "[ \\t\\n\\f\\r]+"},
    {"common", "CR", "\\r"},
    {"common", "LF", "\\n"},
    {"common", "NEWLINE", "(?:\\r?\\n)+"},
    {"common", "SH_COMMENT", "#.*"},
    {"common", "CPP_COMMENT", "//.*"},
    {"common", "C_COMMENT", "/\\*(?:[^*]|\\*+[^*/])*\\*+/"},
    {"common", "SQL_COMMENT", "--.*"},
    {"unicode", "WS_INLINE", "[ \\t\\xA0]+"},
    {"unicode", "WS", "[ \\t\\n\\f\\r\\xA0]+"},
};

const char *gm_lark_imported(gm_text module, gm_text name) {
    for (size_t i = 0; i < sizeof TERMINALS / sizeof *TERMINALS; i++)
        if (gm_text_is(module, TERMINALS[i].module) && gm_text_is(name, TERMINALS[i].name))
            return TERMINALS[i].pattern;
    return NULL;
}
