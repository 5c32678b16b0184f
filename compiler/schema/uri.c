/* Reference resolution as in section 5 of RFC 3986. Nothing is checked: any text splits into parts. */
#include "schema/uri.h"

#include <string.h>

/* Each part keeps its delimiter, so an absent part is empty and a URI is their concatenation. */
typedef struct uri_parts {
    gm_text scheme, authority, path, query;
} uri_parts;

static size_t span_until(gm_text text, size_t from, const char *stops) {
    while (from < text.length && (text.bytes[from] == '\0' || !strchr(stops, text.bytes[from])))
        from++;
    return from;
}

static gm_text take(gm_text *text, size_t length) {
    const gm_text head = {text->bytes, length};
    *text = (gm_text){text->bytes + length, text->length - length};
    return head;
}

static uri_parts split(gm_text text) {
    uri_parts parts;
    const size_t colon = span_until(text, 0, ":/?#");
    parts.scheme = take(&text, colon > 0 && colon < text.length && text.bytes[colon] == ':' ? colon + 1 : 0);
    const bool has_authority = text.length >= 2 && memcmp(text.bytes, "//", 2) == 0;
    parts.authority = take(&text, has_authority ? span_until(text, 2, "/?#") : 0);
    parts.path = take(&text, span_until(text, 0, "?#"));
    parts.query = take(&text, span_until(text, 0, "#"));
    return parts;
}

static char *append(char *out, gm_text text) {
    memcpy(out, text.bytes, text.length);
    return out + text.length;
}

/* Appends segments to the path that begins at `path`, acting on "." and "..". */
static char *append_segments(const char *path, char *out, gm_text segments) {
    while (segments.length) {
        const size_t length = span_until(segments, 0, "/");
        const gm_text segment = take(&segments, length + (length < segments.length));
        if (length == 2 && memcmp(segment.bytes, "..", 2) == 0) {
            out -= out - path > 1;
            while (out > path && out[-1] != '/')
                out--;
        } else if (length != 1 || segment.bytes[0] != '.') {
            out = append(out, segment);
        }
    }
    return out;
}

static gm_text directory_of(const uri_parts *base) {
    gm_text path = base->path;
    if (base->authority.length && !path.length)
        return (gm_text){"/", 1};
    while (path.length && path.bytes[path.length - 1] != '/')
        path.length--;
    return path;
}

gm_text gm_uri_resolve(gm_context *context, gm_text base, gm_text reference) {
    gm_spend(context, 10 + base.length + reference.length);
    const uri_parts from = split(base);
    uri_parts to = split(reference);
    gm_text directory = {"", 0};
    if (!to.scheme.length && !to.authority.length) {
        to.authority = from.authority;
        if (!to.path.length) {
            to.path = from.path;
            to.query = to.query.length ? to.query : from.query;
        } else if (to.path.bytes[0] != '/') {
            directory = directory_of(&from);
        }
    }
    char *uri = GM_NEW(context, char, base.length + reference.length + 2);
    char *path = append(append(uri, to.scheme.length ? to.scheme : from.scheme), to.authority);
    char *end = append(append_segments(path, append_segments(path, path, directory), to.path), to.query);
    *end = '\0';
    return (gm_text){uri, (size_t)(end - uri)};
}

static int hex_value(gm_text text, size_t at) {
    const int byte = at < text.length ? text.bytes[at] : 0;
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : -1;
}

gm_text gm_uri_fragment(gm_context *context, gm_text reference) {
    gm_spend(context, 2 + reference.length / 4);
    char *fragment = GM_NEW(context, char, reference.length + 1);
    size_t length = 0;
    for (size_t i = span_until(reference, 0, "#") + 1; i < reference.length; i++) {
        if (reference.bytes[i] == '%' && hex_value(reference, i + 1) >= 0 &&
            hex_value(reference, i + 2) >= 0) {
            fragment[length++] = (char)(hex_value(reference, i + 1) * 16 + hex_value(reference, i + 2));
            i += 2;
        } else {
            fragment[length++] = reference.bytes[i];
        }
    }
    return (gm_text){fragment, length};
}
