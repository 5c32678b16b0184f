/* Matches an instruction's text against the opcode tables.
 *
 * A signature has a letter for each operand:
 *   d D v  an output: one register, a pair, or as many as the size modifier says
 *   a A s  an integer input of those widths;  i  an integer literal
 *   f h b  a float, a register's halves, or one of its bytes
 *   q      a predicate output, PT if left out;  _  a PT output, if there, which takes no place
 *   p n    a predicate input; true, or false, if left out
 *   m      an address, which takes two places;  l  a label, which takes none;  w  the last barrier's votes
 *   *      any operands, which are ignored
 * An opcode of the uniform datapath, such as UIADD3, is its namesake run on all lanes. */
#include "operands.h"

#include <search.h>
#include <string.h>

enum { MAX_TEXT = 1024, MAX_WORDS = 12, ORDERED = SASS_LESS | SASS_EQUAL | SASS_GREATER };

/* Those that an opcode allows and that are not here change nothing that we model. */
static const struct {
    const char *name;
    uint32_t bits;
} meanings[] = {{"LT", SASS_LESS},
                {"EQ", SASS_EQUAL},
                {"GT", SASS_GREATER},
                {"LE", SASS_LESS | SASS_EQUAL},
                {"GE", SASS_GREATER | SASS_EQUAL},
                {"NE", SASS_LESS | SASS_GREATER},
                {"LTU", SASS_LESS | SASS_UNORDERED},
                {"EQU", SASS_EQUAL | SASS_UNORDERED},
                {"GTU", SASS_GREATER | SASS_UNORDERED},
                {"LEU", SASS_LESS | SASS_EQUAL | SASS_UNORDERED},
                {"GEU", SASS_GREATER | SASS_EQUAL | SASS_UNORDERED},
                {"NEU", SASS_LESS | SASS_GREATER | SASS_UNORDERED},
                {"NUM", ORDERED},
                {"NAN", SASS_UNORDERED},
                {"U8", SASS_UNSIGNED | SASS_8},
                {"S8", SASS_SIGNED | SASS_8},
                {"U16", SASS_UNSIGNED | SASS_16},
                {"S16", SASS_SIGNED | SASS_16},
                {"U16x2", SASS_UNSIGNED | SASS_16},
                {"S16x2", SASS_SIGNED | SASS_16},
                {"U32", SASS_UNSIGNED},
                {"S32", SASS_SIGNED},
                {"U64", SASS_UNSIGNED | SASS_64},
                {"S64", SASS_SIGNED | SASS_64},
                {"64", SASS_64},
                {"128", SASS_128},
                {"HI", SASS_HIGH},
                {"L", SASS_LEFT},
                {"SH", SASS_LEFT},
                {"W", SASS_WRAP},
                {"AND", SASS_AND},
                {"ALL", SASS_AND},
                {"OR", SASS_OR},
                {"XOR", SASS_XOR},
                {"BFLY", SASS_XOR},
                {"ADD", SASS_ADD},
                {"SUM", SASS_ADD},
                {"MIN", SASS_MIN},
                {"MAX", SASS_MAX},
                {"INC", SASS_INCREMENT},
                {"POPC", SASS_COUNT},
                {"RZ", SASS_TO_ZERO},
                {"TRUNC", SASS_TO_ZERO},
                {"RP", SASS_UPWARD},
                {"CEIL", SASS_UPWARD},
                {"UP", SASS_UPWARD},
                {"RM", SASS_DOWNWARD},
                {"FLOOR", SASS_DOWNWARD},
                {"DOWN", SASS_DOWNWARD},
                {"FTZ", SASS_FLUSH},
                {"BF16_V2", SASS_BFLOAT},
                {"EX", SASS_EXTENDED},
                {"STRONG", SASS_PAST_L1}};

typedef struct words {
    char *items[MAX_WORDS];
    unsigned count;
} words;

typedef struct spelling {
    words mnemonic, operands; /* the mnemonic is the opcode, and then its modifiers */
} spelling;

static words split(char *text, const char *separators) {
    words found = {0};
    char *rest = NULL;
    for (char *word = strtok_r(text, separators, &rest); word && found.count < MAX_WORDS;
         word = strtok_r(NULL, separators, &rest))
        found.items[found.count++] = word;
    return found;
}

/* Whether a list, parted by spaces or dots, has a word. */
static bool lists(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (const char *found = strstr(list, word); found; found = strstr(found + 1, word))
        if ((found == list || strchr(" .", found[-1])) && strchr(" .", found[length]))
            return true;
    return false;
}

static bool fits_mnemonic(const sass_opcode *form, const char *name, const words *mnemonic) {
    const size_t length = strlen(name);
    if (strncmp(form->name, name, length) != 0 || !strchr(".", form->name[length]))
        return false;
    int missing = 0;
    for (const char *each = form->name; *each; each++)
        missing += *each == '.';
    for (unsigned i = 1; i < mnemonic->count; i++) {
        if (lists(form->name + length, mnemonic->items[i]))
            missing--;
        else if (!lists(form->modifiers, mnemonic->items[i]))
            return false;
    }
    return missing == 0;
}

static uint32_t modifiers_of(const words *mnemonic) {
    uint32_t bits = 0;
    for (unsigned i = 1; i < mnemonic->count; i++)
        for (size_t j = 0; j < sizeof meanings / sizeof *meanings; j++)
            bits |= strcmp(mnemonic->items[i], meanings[j].name) == 0 ? meanings[j].bits : 0;
    return bits;
}

static bool parse_label(const sass_kernel *kernel, sass_instruction *op, const char *text) {
    char name[MAX_TEXT] = {0};
    if (strncmp(text, "`(", 2) != 0)
        return false;
    memcpy(name, text + 2, strcspn(text + 2, ")"));
    const ENTRY *found = hsearch((ENTRY){name, NULL}, FIND);
    op->target = found ? (uint32_t)((const sass_instruction *)found->data - kernel->code) : 0;
    return found != NULL;
}

/* The opcode's last letter names the space. Global and generic addresses are the host's own. */
static bool parse_address(sass_instruction *op, const char *opcode, const char *text, sass_operand *out) {
    const char space = opcode[strlen(opcode) - 1];
    op->is_global = space == 'G';
    op->offset = 0;
    op->window = *text == 'c'                                ? SASS_CONSTANT_WINDOW
                 : space == 'S'                              ? SASS_SHARED_WINDOW
                 : space == 'L' && op->kind != SASS_PREFETCH ? SASS_LOCAL_WINDOW
                                                             : 0;
    return sass_parse_address(text, op->window == 0, out, &op->offset);
}

static bool parse_operand(sass_kernel *kernel, sass_instruction *op, char letter, const char *text,
                          sass_operand *out) {
    const unsigned sized = op->modifiers & SASS_128 ? 4 : op->modifiers & SASS_64 ? 2 : 1;
    const unsigned width = strchr("DA", letter) ? 2 : strchr("vs", letter) ? sized : 1;
    if (strchr("dDv", letter))
        return sass_parse_output(text, width, out);
    if (strchr("qpn", letter))
        return sass_parse_predicate(text, letter == 'q', out);
    if (letter == '_')
        return sass_parse_predicate(text, true, out) && out->row == SASS_SINK;
    if (letter == 'l')
        return parse_label(kernel, op, text);
    if (letter == 'w' || (letter == 'i' && !strstr(text, "0x")))
        return false;
    const sass_type type = letter == 'f'   ? SASS_FLOAT
                           : letter == 'h' ? SASS_HALF
                           : letter == 'b' ? SASS_BYTE
                                           : SASS_INTEGER;
    return sass_parse_input(kernel, text, type, width, out);
}

static bool fits_operands(sass_kernel *kernel, sass_instruction *op, const char *signature,
                          const spelling *given) {
    unsigned used = 0;
    op->operand_count = 0;
    for (const char *letter = signature; *letter; letter++) {
        if (*letter == '*')
            return true;
        const char *text = used < given->operands.count ? given->operands.items[used] : "";
        sass_operand *out = &op->operands[op->operand_count];
        if (*letter == 'm' ? parse_address(op, given->mnemonic.items[0], text, out)
                           : parse_operand(kernel, op, *letter, text, out))
            used++;
        else if (*letter == 'w')
            parse_operand(kernel, op, 'a', "VOTES", out);
        else if (strchr("qpn_", *letter))
            parse_operand(kernel, op, *letter, *letter == 'n' ? "!PT" : "PT", out);
        else
            return false;
        op->operand_count += *letter == 'm' ? 2 : !strchr("l_", *letter);
    }
    return used == given->operands.count;
}

static bool find_form(sass_kernel *kernel, sass_instruction *op, const char *name, const spelling *given) {
    static const sass_opcode *const tables[] = {sass_integer_opcodes, sass_memory_opcodes,
                                                sass_control_opcodes, sass_float_opcodes, sass_lane_opcodes};
    for (size_t i = 0; i < sizeof tables / sizeof(void *); i++) {
        for (const sass_opcode *form = tables[i]; form->name; form++) {
            op->run = form->run;
            op->kind = form->kind;
            if (*form->name == *name && fits_mnemonic(form, name, &given->mnemonic) &&
                fits_operands(kernel, op, form->signature, given))
                return true;
        }
    }
    return false;
}

bool sass_decode(sass_kernel *kernel, sass_instruction *op) {
    char text[MAX_TEXT] = {0};
    const char *note = strstr(op->text, "(*");
    const size_t length = note ? (size_t)(note - op->text) : strcspn(op->text, ";");
    if (length >= sizeof text)
        return false;
    const words all = split(memcpy(text, op->text, length), " ,");
    op->is_guarded = *text == '@';
    if (all.count <= op->is_guarded || (op->is_guarded && !sass_parse_predicate(text + 1, false, &op->guard)))
        return false;
    spelling given = {split(all.items[op->is_guarded], "."), {{0}, 0}};
    for (unsigned i = op->is_guarded + 1U; i < all.count; i++)
        given.operands.items[given.operands.count++] = all.items[i];
    if (given.mnemonic.count == 0)
        return false;
    const char *name = given.mnemonic.items[0];
    op->modifiers = modifiers_of(&given.mnemonic);
    op->is_uniform = *name == 'U' || lists("LDCU S2UR", name);
    return find_form(kernel, op, name + (*name == 'U'), &given);
}
