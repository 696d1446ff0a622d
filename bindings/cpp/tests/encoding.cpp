#include "check.h"

#include <RTI/encoding/BasicDataElements.h>
#include <RTI/encoding/HLAfixedArray.h>
#include <RTI/encoding/HLAfixedRecord.h>
#include <RTI/encoding/HLAopaqueData.h>
#include <RTI/encoding/HLAvariableArray.h>
#include <RTI/encoding/HLAvariantRecord.h>

#include <cstdint>

using namespace rti1516e;
using check::bytes;
using check::hasBytes;

namespace {

/// The element encodes to `hex`, a clone decodes that, and every shorter input is refused.
bool encodesAs(DataElement const& element, std::string const& hex) {
    VariableLengthData const expected = bytes(hex);
    auto const clone = element.clone();
    for (size_t size = 0; size < expected.size(); ++size) {
        CHECK_THROWS(EncoderException, clone->decode({expected.data(), size}));
    }
    clone->decode(expected);
    return hasBytes(element.encode(), hex) && hasBytes(clone->encode(), hex) &&
           element.getEncodedLength() == expected.size() && clone->isSameTypeAs(element) &&
           clone->hash() == element.hash();
}

template <class Element, class Value>
bool carries(Value const& value, std::string const& hex) {
    Element decoded;
    decoded.decode(bytes(hex));
    return decoded.get() == value && encodesAs(Element(value), hex);
}

HLAfixedRecord recordOf(DataElement const& first, DataElement const& second) {
    HLAfixedRecord record;
    record.appendElement(first);
    record.appendElement(second);
    return record;
}

/// Octet 1 selects an int16, and octet 2 a float64.
HLAvariantRecord shortOrDouble() {
    HLAvariantRecord variant{HLAoctet()};
    variant.addVariant(HLAoctet(2), HLAfloat64BE(1.0));
    variant.addVariant(HLAoctet(1), HLAinteger16BE(5));
    return variant;
}

} // namespace

TEST(numbers_have_the_byte_order_of_their_names) {
    CHECK(carries<HLAoctet>('\xFE', "FE") && carries<HLAbyte>('\x01', "01"));
    CHECK(carries<HLAoctetPairBE>(OctetPair(1, -2), "01FE"));
    CHECK(carries<HLAoctetPairLE>(OctetPair(1, -2), "FE01"));
    CHECK(carries<HLAboolean>(true, "00000001") && carries<HLAboolean>(false, "00000000"));
    CHECK(carries<HLAinteger16BE>(Integer16{-2}, "FFFE") &&
          carries<HLAinteger16LE>(Integer16{-2}, "FEFF"));
    CHECK(carries<HLAinteger32BE>(0x01020304, "01020304") &&
          carries<HLAinteger32LE>(0x01020304, "04030201"));
    CHECK(carries<HLAinteger64BE>(Integer64{0x0102030405060708}, "0102030405060708"));
    CHECK(carries<HLAinteger64LE>(Integer64{0x0102030405060708}, "0807060504030201"));
    CHECK(carries<HLAfloat32BE>(1.0F, "3F800000") && carries<HLAfloat32LE>(1.0F, "0000803F"));
    CHECK(carries<HLAfloat64BE>(1.0, "3FF0000000000000") &&
          carries<HLAfloat64LE>(1.0, "000000000000F03F"));
}

TEST(text_is_counted_in_code_units) {
    CHECK(carries<HLAASCIIchar>('H', "48") && carries<HLAunicodeChar>(L'\uFF21', "FF21"));
    CHECK(carries<HLAASCIIstring>(std::string("Hi"), "00000002 4869"));
    CHECK(carries<HLAASCIIstring>(std::string(), "00000000"));
    CHECK(carries<HLAunicodeString>(std::wstring(L"Hi"), "00000002 00480069"));
    CHECK(carries<HLAunicodeString>(std::wstring(L"\U0001F680!"), "00000003 D83DDE80 0021"));
    CHECK(carries<HLAunicodeString>(std::wstring{0xDE80, 0xD83D}, "00000002 DE80 D83D"));
    CHECK_THROWS(EncoderException, HLAunicodeChar(L'\U0001F680').encode());
    CHECK_THROWS(EncoderException, HLAunicodeString(std::wstring(1, 0x110000)).encode());
}

TEST(other_rtis_encodings_are_accepted) {
    HLAunicodeString marked;
    marked.decode(bytes("00000003 FEFF 00480069"));
    CHECK(marked.get() == L"Hi");

    HLAvariableArray padded{HLAfloat64BE()};
    padded.addElement(HLAfloat64BE(1.0));
    padded.decode(bytes("00000000 00000000"));
    CHECK(padded.size() == 0);
}

TEST(a_count_beyond_the_data_is_refused) {
    VariableLengthData const huge = bytes("FFFFFFFF 00000000");
    CHECK_THROWS(EncoderException, HLAASCIIstring().decode(huge));
    CHECK_THROWS(EncoderException, HLAunicodeString().decode(huge));
    CHECK_THROWS(EncoderException, HLAopaqueData().decode(huge));
    CHECK_THROWS(EncoderException, HLAvariableArray(HLAoctet()).decode(huge));
    CHECK_THROWS(EncoderException,
                 HLAinteger32BE().decodeFrom(std::vector<Octet>(8), SIZE_MAX - 1));
}

TEST(a_basic_element_reads_and_writes_the_callers_variable) {
    Integer64 variable = 1;
    HLAinteger64BE element(&variable);
    HLAinteger64BE const copy(element);
    variable = 2;
    CHECK(element.get() == 2 && copy.get() == 1);
    element.decode(bytes("0000000000000003"));
    CHECK(variable == 3);
    element = copy;
    CHECK(variable == 1);

    Integer64 other = 0;
    element.setDataPointer(&other);
    element = 4;
    CHECK(other == 4 && variable == 1 && Integer64(element) == 4);
    CHECK_THROWS(EncoderException, element.setDataPointer(nullptr));
    CHECK(HLAfloat64BE(static_cast<double*>(nullptr)).get() == 0);
}

TEST(opaque_data_stays_within_the_callers_buffer) {
    CHECK(encodesAs(HLAopaqueData("\x01\x02", 2), "00000002 0102"));
    CHECK(encodesAs(HLAopaqueData(), "00000000"));

    Octet memory[3] = {7};
    Octet* buffer = memory;
    HLAopaqueData opaque(&buffer, sizeof memory, 1);
    CHECK(encodesAs(opaque, "00000001 07"));
    opaque.decode(bytes("00000002 0809"));
    CHECK(memory[1] == 9 && opaque.get() == memory && opaque.dataLength() == 2 &&
          opaque.bufferLength() == 3);
    CHECK_THROWS(EncoderException, opaque.decode(bytes("00000004 01020304")));
    CHECK_THROWS(EncoderException, opaque.setDataPointer(&buffer, 3, 4));
    CHECK_THROWS(EncoderException, opaque.setDataPointer(&buffer, 0, 0));
    CHECK_THROWS(EncoderException, opaque.setDataPointer(nullptr, 3, 0));
    CHECK(hasBytes(opaque.encode(), "00000002 0809"));
}

TEST(records_pad_before_fields_and_never_at_the_end) {
    CHECK(
        encodesAs(recordOf(HLAoctet(1), HLAfloat64BE(1.0)), "01 00000000000000 3FF0000000000000"));
    HLAfixedRecord nested = recordOf(HLAoctet(1), recordOf(HLAoctet(2), HLAinteger32BE(3)));
    nested.appendElement(HLAoctet(4));
    CHECK(encodesAs(nested, "01 000000 02 000000 00000003 04"));
}

TEST(arrays_align_each_element) {
    HLAfixedArray fixed(recordOf(HLAinteger16BE(1), HLAoctet(2)), 2);
    fixed.set(1, recordOf(HLAinteger16BE(3), HLAoctet(4)));
    CHECK(encodesAs(fixed, "0001 02 00 0003 04"));

    HLAvariableArray variable{HLAfloat64BE()};
    CHECK(encodesAs(variable, "00000000"));
    variable.addElement(HLAfloat64BE(1.0));
    CHECK(encodesAs(variable, "00000001 00000000 3FF0000000000000"));
    CHECK(encodesAs(recordOf(HLAoctet(1), variable),
                    "01 00000000000000 00000001 00000000 3FF0000000000000"));
}

TEST(elements_appended_to_one_buffer_align_themselves) {
    std::vector<Octet> buffer;
    HLAoctet(1).encodeInto(buffer);
    HLAinteger32BE(2).encodeInto(buffer);
    CHECK(hasBytes({buffer.data(), buffer.size()}, "01 000000 00000002"));
    HLAinteger32BE second;
    CHECK(second.decodeFrom(buffer, 1) == 8 && second.get() == 2);
}

TEST(a_variant_starts_at_the_largest_boundary_of_all_variants) {
    HLAvariantRecord variant = shortOrDouble();
    CHECK(encodesAs(variant, "01 00000000000000 0005"));
    variant.setVariant(HLAoctet(2), HLAfloat64BE(2.0));
    CHECK(encodesAs(variant, "02 00000000000000 4000000000000000"));
    variant.setDiscriminant(HLAoctet(3));
    CHECK(encodesAs(variant, "03"));
    CHECK_THROWS(EncoderException, variant.getVariant());

    variant.decode(bytes("01 00000000000000 0006"));
    CHECK(dynamic_cast<HLAoctet const&>(variant.getDiscriminant()).get() == 1);
    CHECK(dynamic_cast<HLAinteger16BE const&>(variant.getVariant()).get() == 6);
}

TEST(containers_write_through_to_the_callers_elements) {
    HLAinteger16BE mine(1);
    HLAfixedRecord record;
    record.appendElementPointer(&mine);
    HLAfixedRecord const copy(record);
    record.set(0, HLAinteger16BE(2));
    CHECK(mine.get() == 2 && &record[0] == &mine && hasBytes(copy.encode(), "0001"));

    HLAfixedArray fixed(HLAinteger16BE(), 2);
    fixed.setElementPointer(1, &mine);
    fixed.decode(bytes("0000 0003"));
    CHECK(mine.get() == 3);

    HLAvariableArray variable{HLAinteger16BE()};
    variable.addElementPointer(&mine);
    variable.decode(bytes("00000000"));
    variable.decode(bytes("00000002 0004 0005"));
    CHECK(mine.get() == 4 && variable.size() == 2);

    HLAvariantRecord variant = shortOrDouble();
    variant.setVariantPointer(HLAoctet(1), &mine);
    variant.decode(bytes("01 00000000000000 0006"));
    CHECK(mine.get() == 6);
}

TEST(containers_refuse_wrong_types_indexes_and_null) {
    HLAinteger16LE wrong;
    HLAvariableArray array{HLAinteger16BE()};
    CHECK_THROWS(EncoderException, array.addElement(wrong));
    CHECK_THROWS(EncoderException, array.addElementPointer(&wrong));
    CHECK_THROWS(EncoderException, array.addElementPointer(nullptr));
    CHECK_THROWS(EncoderException, array.get(0));

    HLAfixedRecord record = recordOf(HLAoctet(), HLAoctet());
    CHECK_THROWS(EncoderException, record.set(0, wrong));
    CHECK_THROWS(EncoderException, record.set(2, HLAoctet()));
    CHECK_THROWS(EncoderException, record.setElementPointer(0, &wrong));
    CHECK_THROWS(EncoderException, record.appendElementPointer(nullptr));

    HLAvariantRecord variant = shortOrDouble();
    CHECK_THROWS(EncoderException, variant.addVariant(HLAoctet(2), wrong));
    CHECK_THROWS(EncoderException, variant.addVariantPointer(HLAoctet(9), nullptr));
    CHECK_THROWS(EncoderException, variant.setDiscriminant(wrong));
    CHECK_THROWS(EncoderException, variant.setVariant(HLAoctet(2), wrong));
    CHECK_THROWS(EncoderException, variant.setVariant(HLAoctet(9), wrong));
    CHECK(hasBytes(variant.encode(), "01 00000000000000 0005"));
}

TEST(types_are_compared_by_structure) {
    HLAoctet const octet;
    CHECK(!octet.isSameTypeAs(HLAbyte()));
    CHECK(!recordOf(octet, octet).isSameTypeAs(recordOf(octet, HLAbyte())));
    CHECK(!HLAfixedRecord().isSameTypeAs(recordOf(octet, octet)));
    CHECK(recordOf(octet, octet).hasElementSameTypeAs(1, octet) &&
          !HLAfixedRecord().hasElementSameTypeAs(0, octet));
    CHECK(!HLAfixedArray(octet, 2).isSameTypeAs(HLAfixedArray(octet, 3)));
    CHECK(HLAfixedArray(octet, 2).hasPrototypeSameTypeAs(octet));
    CHECK(!HLAvariableArray(octet).isSameTypeAs(HLAvariableArray(HLAbyte())));
    CHECK(!shortOrDouble().isSameTypeAs(HLAvariantRecord(octet)));
    CHECK(shortOrDouble().isSameTypeAs(HLAoctet(2), HLAfloat64BE()));
    CHECK(shortOrDouble().hasMatchingDiscriminantTypeAs(octet));
}

TEST(a_class_derived_from_a_helper_counts_as_that_helper) {
    struct Colour : HLAinteger32BE {
        Colour() : HLAinteger32BE(2) {}
    };
    HLAvariableArray colours{Colour()};
    colours.addElement(Colour());
    CHECK(encodesAs(colours, "00000001 00000002"));
}

TEST(steady_encoding_and_decoding_allocate_nothing) {
    HLAvariableArray samples{HLAfloat64BE()};
    samples.addElement(HLAfloat64BE(1.0));
    HLAfixedRecord record = recordOf(samples, shortOrDouble());
    record.appendElement(HLAunicodeString(L"a label of some length"));
    record.appendElement(HLAopaqueData("abc", 3));
    VariableLengthData encoded;
    record.encode(encoded);
    record.decode(encoded);

    size_t const before = check::allocations();
    record.encode(encoded);
    record.decode(encoded);
    CHECK(check::allocations() == before);
}
