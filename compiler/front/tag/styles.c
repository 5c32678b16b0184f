/* The markup of each argument style. */
#include "front/request/edit.h"
#include "front/tag/markup.h"

/* In the order of gm_json_type. */
#define LABELS(null, boolean, number, string, array, object)                                                 \
    { null, boolean, boolean, number, string, array, object }
#define STRING_OR_NOT LABELS("false\">", "false\">", "false\">", "true\">", "false\">", "false\">")
#define KIMI(type) type "\"<|sep|>"
#define MINIMAX "]<]minimax[>["

static const gm_style STYLES[] = {
    {"qwen_xml", "<parameter=", ">", "", "</parameter>", .forbidden = "<parameter=", .pads = true},
    {"minimax_xml", "<parameter name=\"", "\"", ">", "</parameter>",
     .forbidden = "<parameter name=", .trims = true},
    {"glm_xml", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>", .gap_before_bridge = true},
    {"deepseek_xml", "<｜DSML｜parameter name=\"", "\"", " string=\"", "</｜DSML｜parameter>",
     .labels = STRING_OR_NOT},
    {"deepseek_v4_1_xml", "<｜DSML｜ parameter name=\"", "\"", " string=\"", "</｜DSML｜ parameter>",
     .labels = STRING_OR_NOT},
    {"kimi_k3_xml", "<|open|>argument key=\"", "\"", " type=\"", "<|close|>argument<|sep|>",
     .labels =
         LABELS(KIMI("null"), KIMI("boolean"), KIMI("number"), KIMI("string"), KIMI("array"), KIMI("object")),
     .entities = "&\""},
    {"cohere_xml", "<cofl:value name=\"", "\"", " type=\"", "</cofl:value>",
     .labels = LABELS("json\">", "json\">", "json\">", "raw\">", "list\">", "dict\">"), .entities = "&\"<>",
     .item_open = "<cofl:value", .names = "^[^\\x00-\\x1f\"&<>]+$"},
    {"minimax_m3_xml", MINIMAX "<", ">", "", MINIMAX "</", .forbidden = MINIMAX,
     .item_open = MINIMAX "<item>", .repeats_key = true},
    {"gemma", "", ":", "", "<|\"|>", .item_open = "", .has_braces = true},
};

const gm_style *gm_find_style(gm_context *context, const gm_json *name) {
    if (gm_is_string(gm_tag_expect(context, name, GM_JSON_STRING), "json"))
        return NULL;
    for (const gm_style *style = STYLES; style < STYLES + sizeof STYLES / sizeof *STYLES; style++)
        if (gm_is_string(name, style->name))
            return style;
    gm_fail(context, GM_ERROR_UNSUPPORTED, name, "\"%.100s\" is no style of arguments", name->text.bytes);
}
