//! FlightGear's native packets: `net_fdm` version 24 out, and `net_ctrls` version 27 in. Both are
//! big-endian C structures, aligned as on a 64-bit machine.

use super::draft::{Draft, Placed, needed};
use super::{Direction, Group};
use crate::error::{Result, refuse, suggestion};
use crate::layout::{ByteOrder, Selector, Slot};
use crate::tables::Type::{self, F32, F64, I32, U32};

/// Runs of members after the version: their type, their array length, and their names.
type Structure = &'static [(Type, usize, &'static str)];

const NET_FDM: Structure = &[
    (F64, 1, "longitude latitude altitude"),
    (F32, 1, "agl phi theta psi alpha beta phidot thetadot psidot vcas climb_rate"),
    (F32, 1, "v_north v_east v_down v_body_u v_body_v v_body_w"),
    (F32, 1, "A_X_pilot A_Y_pilot A_Z_pilot stall_warning slip_deg"),
    (U32, 1, "num_engines"),
    (U32, 4, "eng_state"),
    (F32, 4, "rpm fuel_flow fuel_px egt cht mp_osi tit oil_temp oil_px"),
    (U32, 1, "num_tanks"),
    (F32, 4, "fuel_quantity"),
    (U32, 1, "num_wheels"),
    (U32, 3, "wow"),
    (F32, 3, "gear_pos gear_steer gear_compression"),
    (U32, 1, "cur_time"),
    (I32, 1, "warp"),
    (F32, 1, "visibility elevator elevator_trim_tab left_flap right_flap"),
    (F32, 1, "left_aileron right_aileron rudder nose_wheel speedbrake spoilers"),
];

const NET_CTRLS: Structure = &[
    (F64, 1, "aileron elevator rudder aileron_trim elevator_trim rudder_trim"),
    (F64, 1, "flaps spoilers speedbrake"),
    (U32, 1, "flaps_power flap_motor_ok num_engines"),
    (U32, 4, "master_bat master_alt magnetos starter_power"),
    (F64, 4, "throttle mixture condition"),
    (U32, 4, "fuel_pump_power"),
    (F64, 4, "prop_advance"),
    (U32, 4, "feed_tank_to reverse engine_ok mag_left_ok mag_right_ok"),
    (U32, 4, "spark_plugs_ok oil_press_status fuel_pump_ok"),
    (U32, 1, "num_tanks"),
    (U32, 8, "fuel_selector"),
    (U32, 5, "xfer_pump"),
    (U32, 1, "cross_feed"),
    (F64, 1, "brake_left brake_right copilot_brake_left copilot_brake_right brake_parking"),
    (U32, 1, "gear_handle master_avionics"),
    (F64, 1, "comm_1 comm_2 nav_1 nav_2 wind_speed_kt wind_dir_deg turbulence_norm"),
    (F64, 1, "temp_c press_inhg hground magvar"),
    (U32, 1, "icing speedup freeze"),
    (U32, 25, "reserved"),
];

/// Each number's name and place, and the size of the packet.
fn lay_out(structure: Structure) -> (Vec<(String, Slot)>, usize) {
    let (mut members, mut end) = (Vec::new(), 4_usize);
    for &(kind, count, names) in structure {
        for (name, index) in
            names.split(' ').flat_map(|name| (0..count).map(move |index| (name, index)))
        {
            let slot = Slot::new(
                end.next_multiple_of(if kind == F64 { 8 } else { 4 }),
                kind,
                ByteOrder::Big,
            );
            members.push((if count == 1 { name.into() } else { format!("{name}[{index}]") }, slot));
            end = slot.end();
        }
    }
    (members, end.next_multiple_of(8))
}

pub fn draft(group: Group<'_>) -> Result<Draft<'_>> {
    group.allow_only("", "a FlightGear message")?;
    let (name, version, structure) = match group.direction {
        Direction::In => ("net_ctrls", 27, NET_CTRLS),
        Direction::Out => ("net_fdm", 24, NET_FDM),
    };
    let (members, length) = lay_out(structure);
    let mut fields = Vec::new();
    for table in group.fields {
        let key = needed(table, &table.get_ref().field, &format!("`field`, a member of {name}"))?;
        let Some((_, slot)) = members.iter().find(|(member, _)| member == key.get_ref()) else {
            let hint = suggestion(key.get_ref(), members.iter().map(|(member, _)| member));
            refuse!(key.span(), "{name} has no field {:?}{hint}", key.get_ref());
        };
        fields.push(Placed::new(group, table, "field", *slot)?);
    }
    let version = Selector::equal_to(Slot::new(0, U32, ByteOrder::Big), version);
    Ok(Draft {
        name: Some(name.into()),
        length: Some(length),
        selectors: vec![(version, group.bridge.kind.span())],
        fields,
        ..Draft::default()
    })
}
