// Bytes, handles, records and exceptions.
#include "check.h"

#include <RTI/RTI1516.h>

#include <cstddef>
#include <cstdint>
#include <sstream>

using namespace rti1516e;
using check::bytes;
using check::hasBytes;

namespace {

/// Reaches the constructor behind RTIambassador::decode...Handle.
template <class Handle>
Handle decoded(std::string const& hex) {
    struct Decoded : Handle {
        explicit Decoded(VariableLengthData const& encoded) : Handle(encoded) {}
    };
    return Decoded(bytes(hex));
}

template <class Handle>
void checkHandle(std::wstring const& name) {
    Handle const invalid;
    auto const low = decoded<Handle>("0000000000000007");
    auto const high = decoded<Handle>("00000008 FFFFFFFF00000007");
    CHECK(!invalid.isValid() && low.isValid() && high.isValid());
    CHECK(invalid == Handle() && low != high && !(low == high));
    CHECK(invalid < low && low < high && !(high < low));
    CHECK(low.hash() != high.hash());
    CHECK(hasBytes(high.encode(), "00000008 FFFFFFFF00000007"));

    std::wostringstream text;
    text << low << invalid;
    CHECK(text.str() == name + L"(7)" + name + L"(invalid)");
}

int deleted = 0;
void countDeletion(void* /*bytes*/) { ++deleted; }

} // namespace

TEST(every_handle_type_holds_64_bits) {
    checkHandle<FederateHandle>(L"FederateHandle");
    checkHandle<ObjectClassHandle>(L"ObjectClassHandle");
    checkHandle<InteractionClassHandle>(L"InteractionClassHandle");
    checkHandle<ObjectInstanceHandle>(L"ObjectInstanceHandle");
    checkHandle<AttributeHandle>(L"AttributeHandle");
    checkHandle<ParameterHandle>(L"ParameterHandle");
    checkHandle<DimensionHandle>(L"DimensionHandle");
    checkHandle<MessageRetractionHandle>(L"MessageRetractionHandle");
    checkHandle<RegionHandle>(L"RegionHandle");
}

TEST(handles_copy_and_encode_without_allocating) {
    auto const original = decoded<AttributeHandle>("0000000000000102");
    char buffer[12];
    size_t const before = check::allocations();
    AttributeHandle copy;
    copy = AttributeHandle(original);
    CHECK(copy == original && copy.encode(buffer, sizeof buffer) == copy.encodedLength());
    CHECK(check::allocations() == before);
    CHECK(hasBytes({buffer, sizeof buffer}, "00000008 0000000000000102"));
}

TEST(handles_refuse_wrong_bytes_and_short_buffers) {
    char buffer[11];
    CHECK_THROWS(CouldNotEncode, FederateHandle().encode(buffer, sizeof buffer));
    CHECK_THROWS(CouldNotEncode, FederateHandle().encode(nullptr, 12));
    CHECK_THROWS(CouldNotDecode, decoded<FederateHandle>(""));
    CHECK_THROWS(CouldNotDecode, decoded<FederateHandle>("00000001"));
    CHECK_THROWS(CouldNotDecode, decoded<FederateHandle>("00000009 0000000000000001"));
}

TEST(borrowed_bytes_are_shared_and_their_copies_are_not) {
    char raw[] = {1, 2};
    VariableLengthData borrower;
    borrower.setDataPointer(raw, sizeof raw);
    VariableLengthData const copy(borrower);
    VariableLengthData assigned;
    assigned = borrower;
    raw[0] = 9;
    CHECK(borrower.data() == raw && hasBytes(borrower, "0902"));
    CHECK(hasBytes(copy, "0102") && hasBytes(assigned, "0102"));

    borrower.setData("\x05", 1);
    CHECK(hasBytes(borrower, "05") && raw[0] == 9);
}

TEST(storage_outlasts_borrowing_and_smaller_values) {
    char raw[64] = {};
    VariableLengthData data(raw, sizeof raw);
    VariableLengthData const small(raw, 3);
    size_t const before = check::allocations();
    VariableLengthData const empty;
    data.setDataPointer(raw, 8);
    data = small;
    data = empty;
    CHECK(data.size() == 0);
    data.setData(raw, sizeof raw);
    CHECK(check::allocations() == before);
    CHECK(reinterpret_cast<std::uintptr_t>(data.data()) % alignof(std::max_align_t) == 0);
}

TEST(adopted_bytes_are_freed_exactly_once) {
    char first[] = {1, 2, 3};
    char second[] = {4};
    deleted = 0;
    {
        VariableLengthData data;
        data.takeDataPointer(first, 3, countDeletion);
        data.takeDataPointer(first, 2, countDeletion);
        CHECK(deleted == 0 && data.data() == first && data.size() == 2);
        data.takeDataPointer(second, 1, countDeletion);
        CHECK(deleted == 1);
        data.setData(first, 3);
        CHECK(deleted == 2);
        data.takeDataPointer(first, 3, countDeletion);
    }
    CHECK(deleted == 3);
}

TEST(data_can_be_set_from_its_own_bytes) {
    VariableLengthData data;
    data.takeDataPointer(new char[4]{1, 2, 3, 4}, 4);
    data.setData(static_cast<char const*>(data.data()) + 1, 3);
    CHECK(hasBytes(data, "020304"));
    data.setData(static_cast<char const*>(data.data()) + 1, 2);
    VariableLengthData const& same = data;
    data = same;
    CHECK(hasBytes(data, "0304"));
}

TEST(null_bytes_are_refused_unless_there_are_none) {
    VariableLengthData data = bytes("01");
    CHECK_THROWS(RTIinternalError, data.setData(nullptr, 1));
    CHECK_THROWS(RTIinternalError, data.setDataPointer(nullptr, 1));
    CHECK(hasBytes(data, "01"));
    data.setData(nullptr, 0);
    CHECK(data.size() == 0);
}

TEST(records_hold_what_they_were_given) {
    auto const federate = decoded<FederateHandle>("0000000000000003");
    RegionHandleSet const regions{decoded<RegionHandle>("0000000000000004")};

    CHECK(!SupplementalReflectInfo().hasProducingFederate &&
          !SupplementalReflectInfo().hasSentRegions);
    SupplementalReflectInfo const produced(federate);
    CHECK(produced.hasProducingFederate && !produced.hasSentRegions &&
          produced.producingFederate == federate);
    SupplementalReceiveInfo const sent(regions);
    CHECK(!sent.hasProducingFederate && sent.hasSentRegions && sent.sentRegions == regions);
    SupplementalReceiveInfo const both(federate, regions);
    CHECK(both.hasProducingFederate && both.hasSentRegions);
    CHECK(!SupplementalRemoveInfo().hasProducingFederate &&
          SupplementalRemoveInfo(federate).hasProducingFederate);

    FederateRestoreStatus const restore(FederateHandle(), federate, FEDERATE_RESTORING);
    CHECK(!restore.preRestoreHandle.isValid() && restore.postRestoreHandle == federate &&
          restore.status == FEDERATE_RESTORING);
    FederationExecutionInformation const federation(L"rig", L"HLAfloat64Time");
    CHECK(federation.federationExecutionName == L"rig" &&
          federation.logicalTimeImplementationName == L"HLAfloat64Time");

    RangeBounds bounds;
    CHECK(bounds.getLowerBound() == 0 && bounds.getUpperBound() == 0);
    bounds = RangeBounds(1, 2);
    bounds.setUpperBound(9);
    CHECK(bounds.getLowerBound() == 1 && bounds.getUpperBound() == 9);
}

TEST(exceptions_carry_their_message) {
    NotConnected const thrown(L"connect first");
    Exception const& base = thrown;
    std::wostringstream text;
    text << base;
    CHECK(base.what() == L"connect first" && text.str() == L"connect first");
}

TEST(library_names_itself) { CHECK(rtiName() == L"Pacer" && !rtiVersion().empty()); }
