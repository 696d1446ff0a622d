use crate::support::{Bench, bridge, datagrams, hex, output, python, udp_device};

#[test]
fn net_fdm_is_what_jsbsim_sends_byte_for_byte() {
    let Some(mut jsbsim) = python("net_fdm.py") else { return };
    let report = output(&mut jsbsim);
    let mut lines = report.lines().filter_map(|line| line.strip_prefix("= ")?.split_once(' '));
    let packet = hex(lines.next().unwrap().1);
    let (names, values): (Vec<_>, Vec<f64>) =
        lines.map(|(name, value)| (name, value.parse::<f64>().unwrap())).unzip();
    let outputs: String = names
        .iter()
        .map(|name| format!("{{ signal = 'A/a/{name}', field = '{name}' }},"))
        .collect();
    let (device, addresses) = udp_device();
    let mut bench =
        Bench::open(&bridge(&format!("kind = 'flightgear'\n{addresses}output = [{outputs}]")));
    bench.demands = values;
    let mut sent = None;
    bench.until(|_| {
        sent = datagrams(&device).pop();
        sent.is_some()
    });
    let sent = sent.unwrap();
    assert_eq!((sent.len(), packet.len()), (408, 408));
    let differing: Vec<_> =
        (0..408).step_by(4).filter(|at| sent[*at..][..4] != packet[*at..][..4]).collect();
    assert_eq!(differing, [0; 0], "{report}");
}

#[test]
fn controls_are_read_from_net_ctrls_of_the_right_version_and_size() {
    let (device, addresses) = udp_device();
    let inputs = "input = [{ signal = 'A/a/E', field = 'elevator' }, { signal = 'A/a/T', field = 'throttle[1]' },
        { signal = 'A/a/F', field = 'freeze' }]";
    let mut bench = Bench::open(&bridge(&format!(
        "kind = 'flightgear'\ntimeout = '100s'\n{addresses}{inputs}"
    )));
    let mut packet = [0; 744];
    packet[16..24].copy_from_slice(&(-0.5_f64).to_be_bytes());
    packet[168..176].copy_from_slice(&0.75_f64.to_be_bytes());
    packet[643] = 1;
    for (version, length) in [(26, 744), (27, 732), (27, 744)] {
        packet[3] = version;
        device.send(&packet[..length]).unwrap();
    }
    bench.until(|bench| bench.status().counts.received == 1);
    assert_eq!([0, 1, 2].map(|index| bench.input(index)), [-0.5, 0.75, 1.0].map(Some));
    assert_eq!(bench.status().counts.bad, 2);
}
