#include "format/json/parser.h"

/* With the flags below the reader never allocates, and this spares it the C++ library. */
#define RAPIDJSON_DELETE(pointer) ((void)(pointer))

#include <cctype>
#include <cstdint>
#include <cstring>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

namespace
{

/* In situ, the stream decides where strings go. RapidJSON's own doubles are not exact, and its
 * conversion overflows on a long exponent, so numbers stay text. */
constexpr unsigned FLAGS = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                           rapidjson::kParseStopWhenDoneFlag;

struct Escapes {
    const char *judged_to; /* The backslashes before this have been looked at. */
    size_t lone_surrogates;
};

/* Whether the escape of a surrogate starts here, and its second digit is among `digits`. */
bool starts_surrogate(const char *at, const char *end, const char *digits)
{
    return end - at >= 6 && at[0] == '\\' && at[1] == 'u' && (at[2] | 0x20) == 'd' && at[3] &&
           strchr(digits, at[3]) && isxdigit(at[4] & 0xff) && isxdigit(at[5] & 0xff);
}

/* JavaScript allows half a surrogate pair, and RapidJSON does not. So it is given the backslash of
 * one twice, and reads the escape as plain text. */
__attribute__((noinline)) bool repeats_backslash(Escapes *escapes, const char *at, const char *end)
{
    if (at < escapes->judged_to) {
        return false;
    }
    bool is_high = starts_surrogate(at, end, "89abAB");
    bool is_pair = is_high && starts_surrogate(at + 6, end, "cdefCDEF");
    bool is_lone = !is_pair && (is_high || starts_surrogate(at, end, "cdefCDEF"));
    escapes->judged_to = at + (is_pair ? 12 : end - at > 1 ? 2 : 1);
    escapes->lone_surrogates += is_lone;
    return is_lone;
}

/* A stream for RapidJSON that leaves each token in place. Its text starts at PutBegin. */
struct Text {
    using Ch = char;
    const char *at;
    const char *end;
    Escapes *escapes;

    char Peek() const
    {
        return at < end ? *at : '\0';
    }
    char Take()
    {
        char c = Peek();
        if (c != '\\' ? c != '\0' : !repeats_backslash(escapes, at, end)) {
            at++;
        }
        return c;
    }
    /* Only differences are used. */
    size_t Tell() const
    {
        return reinterpret_cast<uintptr_t>(at);
    }
    char *PutBegin() const
    {
        return const_cast<char *>(at);
    }
    void Put(char)
    {
    }
    size_t PutEnd(const char *start) const
    {
        return static_cast<size_t>(at - start);
    }
};

/* RapidJSON takes this over its own, which costs a call even where there is no space. That saves
 * about a tenth of the time (bench/json_readers.py). */
__attribute__((always_inline)) inline void SkipWhitespace(Text &text)
{
    if (__builtin_expect(text.Peek() <= ' ', 0)) {
        rapidjson::SkipWhitespace(text);
    }
}

/* Keeps what a string decodes to. RapidJSON ends it with a zero byte, which may not fit. */
struct DecodedText : Text {
    char *out;
    const char *out_end;

    void Put(char c)
    {
        if (out < out_end) {
            *out = c;
        }
        out++;
    }
};

struct Relay : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Relay> {
    ppu_json_handlers to;
    void *context;
    Escapes escapes;

    bool Default()
    {
        return to.literal(context);
    }
    bool RawNumber(const char *text, size_t size, bool)
    {
        return to.number(context, text, size);
    }
    bool String(const char *text, size_t size, bool)
    {
        return to.string(context, text, size, escapes.judged_to > text);
    }
    bool Key(const char *text, size_t size, bool)
    {
        return to.key(context, text, size, escapes.judged_to > text);
    }
    bool StartArray()
    {
        return to.open_array(context);
    }
    bool StartObject()
    {
        return to.open_object(context);
    }
    bool EndArray(size_t)
    {
        return to.close(context);
    }
    bool EndObject(size_t)
    {
        return to.close(context);
    }
};

} // namespace

/* The parser finds the start of a number only if it reads the number from a copy of the stream. */
template <> struct rapidjson::StreamTraits<Text> {
    enum { copyOptimization = 1 };
};

ppu_json_parsed ppu_json_scan(const char *text, size_t size, const ppu_json_handlers *handlers,
                              void *context)
{
    Relay relay = {{}, *handlers, context, {text, 0}};
    Text stream = {text, text + size, &relay.escapes};
    rapidjson::ParseErrorCode code = rapidjson::Reader().Parse<FLAGS>(stream, relay).Code();
    ppu_json_ending ending = code == rapidjson::kParseErrorNone           ? PPU_JSON_COMPLETE
                             : code == rapidjson::kParseErrorTermination  ? PPU_JSON_STOPPED
                             : code == rapidjson::kParseErrorNumberTooBig ? PPU_JSON_HUGE_NUMBER
                             : stream.at == stream.end                    ? PPU_JSON_TRUNCATED
                                                                          : PPU_JSON_INVALID;
    return {ending, static_cast<size_t>(stream.at - text), rapidjson::GetParseError_En(code)};
}

size_t ppu_json_unescape(const char *text, size_t size, char *out, size_t *lone_surrogates)
{
    Escapes escapes = {text, 0};
    DecodedText quoted = {{text - 1, text + size + 1, &escapes}, out, out + size};
    rapidjson::BaseReaderHandler<> nobody;
    rapidjson::Reader().Parse<FLAGS>(quoted, nobody);
    *lone_surrogates += escapes.lone_surrogates;
    return static_cast<size_t>(quoted.out - out) - 1;
}
