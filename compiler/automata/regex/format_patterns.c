/* The grammars of the formats, as patterns. Every state of a subset's DFA costs a row of the token table, so
 * a subset leaves out forms that need many states and that nobody writes. */
#include "automata/regex/format_patterns.h"

#define HEX "[0-9A-Fa-f]"
#define ALNUM "[A-Za-z0-9]"
#define ANY "[^]*"

/* RFC 3339 */
#define MULTIPLE_OF_4 "(0[48]|[2468][048]|[13579][26])"
#define MONTH_AND_DAY "((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
#define DATE "(\\d{4}-" MONTH_AND_DAY "|(\\d\\d" MULTIPLE_OF_4 "|(00|" MULTIPLE_OF_4 ")00)-02-29)"
#define HOUR_AND_MINUTE "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME(leap) HOUR_AND_MINUTE ":([0-5]\\d" leap ")(\\.\\d+)?([Zz]|[+-]" HOUR_AND_MINUTE ")"
#define DURATION_TIME "T(\\d+H(\\d+M(\\d+S)?)?|\\d+M(\\d+S)?|\\d+S)"
#define DURATION_DATE "(\\d+Y(\\d+M(\\d+D)?)?|\\d+M(\\d+D)?|\\d+D)"

/* RFC 3986, section 3.2.2 */
#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define IPV4 "(" OCTET "\\.){3}" OCTET
#define GROUP HEX "{1,4}"
#define GROUPS(count) "(" GROUP ":){" #count "}"
#define GAP_AFTER(most) "(" GROUP "(:" GROUP "){0," #most "})?::"
#define IPV6(dotted)                                                                                         \
    "((" GROUPS(6) "|::" GROUPS(5) "|" GAP_AFTER(0) GROUPS(4) "|" GAP_AFTER(1) GROUPS(3) "|" GAP_AFTER(2)    \
        GROUPS(2) "|" GAP_AFTER(3) GROUPS(1) "|" GAP_AFTER(4) ")(" GROUP ":" GROUP dotted ")|" GAP_AFTER(5)  \
            GROUP "|" GAP_AFTER(6) ")"

/* RFC 1123 and RFC 5890. Hyphens in third and fourth place mark an encoded label. */
#define AT_MOST(count) "(?=[^]{1," #count "}$)"
#define DOTTED(part) part "(\\." part ")*"
#define LABEL(repeat) ALNUM "([A-Za-z0-9-]" repeat ALNUM ")?"
#define PLAIN_LABEL(repeat) "(?![^.]{2}--)" LABEL(repeat)
/* Lower-case letters that need no context rule. Eleven of them encode in at most 63 bytes, and 48 with
   their dots in at most 253. */
#define IDN_LETTER "[a-z0-9ß-öø-ÿα-ωа-яぁ-ゖァ-ヺ一-龥가-힣]"
#define IDN_DOMAIN DOTTED("(" PLAIN_LABEL("*") "|" IDN_LETTER "{1,11})")

/* RFC 5321 and RFC 6531 */
#define NON_ASCII "\\x80-\\u{10FFFF}"
#define ATOM(more) "[\\w!#$%&'*+/=?^`{|}~\\-" more "]+"
#define MAILBOX(more, domain) "(" DOTTED(ATOM(more)) "|\"([ !#-\\[\\]-~" more "]|\\\\[ -~])*\")@(" domain ")"
#define PADDED_OCTET "(25[0-5]|2[0-4]\\d|[01]?\\d\\d?)"
#define ADDRESS_LITERAL "\\[((" PADDED_OCTET "\\.){3}" PADDED_OCTET "|" LABEL("*") ":[!-Z^-~]+)\\]"
/* Mail lets :: stand for two groups or more, which three on each side of it ensure. */
#define PLAIN_ADDRESS_LITERAL "\\[(" IPV4 "|IPv6:" GAP_AFTER(2) "(" GROUP "(:" GROUP "){0,2})?)\\]"
#define U_LABEL "(?!-)[A-Za-z0-9\\-" NON_ASCII "]+(?<!-)"

/* RFC 3986 and RFC 3987 */
#define UCS                                                                                                  \
    "\\xA0-\\uD7FF\\uF900-\\uFDCF\\uFDF0-\\uFFEF\\u{10000}-\\u{1FFFD}\\u{20000}-\\u{2FFFD}"                  \
    "\\u{30000}-\\u{3FFFD}\\u{40000}-\\u{4FFFD}\\u{50000}-\\u{5FFFD}\\u{60000}-\\u{6FFFD}"                   \
    "\\u{70000}-\\u{7FFFD}\\u{80000}-\\u{8FFFD}\\u{90000}-\\u{9FFFD}\\u{A0000}-\\u{AFFFD}"                   \
    "\\u{B0000}-\\u{BFFFD}\\u{C0000}-\\u{CFFFD}\\u{D0000}-\\u{DFFFD}\\u{E1000}-\\u{EFFFD}"
#define ASSIGNED_UCS "\\xA0-\\uD7FF\\uF900-\\uFDCF\\uFDF0-\\uFFEF\\u{10000}-\\u{1FFFD}\\u{20000}-\\u{2FFFD}"
#define PRIVATE "\\uE000-\\uF8FF\\u{F0000}-\\u{FFFFD}\\u{100000}-\\u{10FFFD}"
#define PERCENT "%" HEX HEX
#define RUN(more) "([\\w.~!$&'()*+,;=\\-" more "]|" PERCENT ")*"
#define IP_LITERAL IPV6("|" IPV4) "|[Vv]" HEX "+\\.[\\w.~!$&'()*+,;=:\\-]+"
#define AUTHORITY(more, ip) "(" RUN(":" more) "@)?(\\[(" ip ")\\]|" RUN(more) ")(:\\d*)?"
#define AFTER_SCHEME(more, in_query, ip)                                                                     \
    "(//" AUTHORITY(more, ip) "(?![^/?#])|(?!//))" RUN(":@/" more) "(\\?" RUN(                               \
        ":@/?" more in_query) ")?(#" RUN(":@/?" more) ")?"
#define SCHEME "[A-Za-z][A-Za-z0-9+.\\-]*:"
#define MAYBE_SCHEME "(" SCHEME "|(?![^/?#]*:))"
#define URI AFTER_SCHEME("", "", IP_LITERAL)
#define PLAIN_URI AFTER_SCHEME("", "", IPV6(""))
#define IRI AFTER_SCHEME(UCS, PRIVATE, IP_LITERAL)
#define PLAIN_IRI AFTER_SCHEME(ASSIGNED_UCS, "", IPV6(""))

/* RFC 6570 */
#define VARIABLE(letter, digits) DOTTED(letter "+") "(:[1-9]\\d" digits "|\\*)?"
#define EXPRESSION(operators, variable) "\\{[+#./;?&" operators "]?" variable "(," variable ")*\\}"
#define TEMPLATE(more, expression) "([!#$&-;=?-\\[\\]_a-z~" more "]|" PERCENT "|" expression ")*"

/* RFC 6901 */
#define POINTER "(/([^~]|~[01])*)?"

/* Patterns that ECMA-262, with or without its u flag, and Python all read. A DFA can't compare the ends of a
   range or a count cheaply, so only pairs that are plainly in order are there. */
#define ESCAPE(more) "\\\\[dDsSwWnrt^$\\\\.*+?()\\[\\]{}|/" more "]"
#define CLASS_ITEM "([^\\^\\[\\]\\\\\\-]|a-[a-z]|A-[A-Z]|[01]-[1-9]|[2-9]-9|" ESCAPE("\\-") ")"
#define COUNTS "\\{(\\d{1,3},?|[012],[2-9]|0,1|\\d,[1-9]\\d\\d?)\\}"
#define REGEX(group)                                                                                         \
    "([\\^$|]|\\\\[bB]|([^\\^$\\\\*+?()\\[\\]{}|]|" ESCAPE("") "|\\[\\^?-?" CLASS_ITEM "+-?\\]" group        \
                                                               ")(([*+?]|" COUNTS ")[?]?)?)*"
#define OR_GROUP(inner) "|\\((\\?:)?" inner "\\)"

const gm_format_patterns gm_formats[GM_FORMAT_COUNT] = {
    {.name = "date", .standard = DATE, .subset = "(?!0000)" DATE},
    {.name = "time", .standard = TIME("|60"), .subset = TIME(""), .has_time = true},
    {.name = "date-time",
     .standard = DATE "[Tt]" TIME("|60"),
     .subset = "(?!0000)" DATE "[Tt]" TIME(""),
     .has_time = true},
    {.name = "duration",
     .standard = "P(" DURATION_DATE "(" DURATION_TIME ")?|" DURATION_TIME "|\\d+W)",
     .superset = "[+-]?[Pp]" ANY},
    {.name = "email",
     .standard = MAILBOX("", DOTTED(LABEL("*")) "|" ADDRESS_LITERAL),
     .subset = MAILBOX("", DOTTED(LABEL("*")) "|" PLAIN_ADDRESS_LITERAL),
     .superset = ANY "@" ANY},
    {.name = "idn-email",
     .standard = MAILBOX(NON_ASCII, DOTTED(U_LABEL) "|" ADDRESS_LITERAL),
     .subset = MAILBOX(NON_ASCII, IDN_DOMAIN),
     .superset = ANY "@" ANY,
     .narrowed = true},
    {.name = "hostname",
     .standard = AT_MOST(253) DOTTED(LABEL("{0,61}")),
     .subset = AT_MOST(253) DOTTED(PLAIN_LABEL("{0,61}")),
     .superset = DOTTED(LABEL("*")) "\\.?"},
    {.name = "idn-hostname",
     .standard = "[A-Za-z0-9.\\-" NON_ASCII "]+",
     .subset = AT_MOST(48) IDN_DOMAIN,
     .narrowed = true},
    {.name = "ipv4", .standard = IPV4},
    {.name = "ipv6", .standard = IPV6("|" IPV4)},
    {.name = "uri", .standard = SCHEME URI, .subset = SCHEME PLAIN_URI},
    {.name = "uri-reference", .standard = MAYBE_SCHEME URI, .subset = MAYBE_SCHEME PLAIN_URI},
    {.name = "iri", .standard = SCHEME IRI, .subset = SCHEME PLAIN_IRI},
    {.name = "iri-reference", .standard = MAYBE_SCHEME IRI, .subset = MAYBE_SCHEME PLAIN_IRI},
    {.name = "uuid", .standard = HEX "{8}(-" HEX "{4}){3}-" HEX "{12}"},
    {.name = "uri-template",
     .standard = TEMPLATE(UCS PRIVATE, EXPRESSION("=,!@|", VARIABLE("(\\w|" PERCENT ")", "{0,3}"))),
     .subset = TEMPLATE(ASSIGNED_UCS, EXPRESSION("", VARIABLE("\\w", "{0,2}"))),
     .superset = "([^{}]|\\{[^}]*\\})*"},
    {.name = "json-pointer", .standard = POINTER},
    {.name = "relative-json-pointer",
     .standard = "(0|[1-9]\\d*)([+-](0|[1-9]\\d*))?(#|" POINTER ")",
     .subset = "(0|[1-9]+0?)(#|" POINTER ")"},
    {.name = "regex",
     .standard = "(?![*+?)])" ANY,
     .subset = REGEX(OR_GROUP(REGEX(OR_GROUP(REGEX(""))))),
     .narrowed = true},
};
