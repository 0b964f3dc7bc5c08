//! What a client costs that stops reading.

use std::io::{Read, Write};
use std::net::TcpStream;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::mock::{Mock, Reply};
use super::{ANA, Gateway, cluster, eventually, folder};

const CLIENTS: usize = 40;

/// More than the sockets on the way can hold. Its start shrinks a thousandfold, and the rest hardly at all.
fn large_page() -> Vec<u8> {
    let mut page = br#"{"id":"q","nextUri":"/v1/statement/q/2","data":[[""#.to_vec();
    page.resize(2 << 20, b'a');
    let mut state = 1_u32;
    page.resize_with(18 << 20, || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        b'(' + ((state >> 24) % 52) as u8
    });
    [page, br#""]]}"#.to_vec()].concat()
}

fn resident_bytes(gateway: &Gateway) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.process.child.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

fn relayed_bytes(gateway: &Gateway) -> String {
    gateway.get("/metrics").text.lines().find(|line| line.starts_with("plansight_result_bytes_total")).unwrap().into()
}

fn cost_of_a_stalled_client(reply: Reply, coding: &str) -> usize {
    let mock = Mock::start();
    let gateway = Gateway::start(folder(&format!("{}compress = true", cluster("one", &mock))), &[]);
    let link = gateway.post(ANA, "VALUES 1").next().replace(&gateway.process.url, "");
    mock.answer(move |request| request.path.starts_with("/v1/statement/").then(|| reply.clone()));
    let before = resident_bytes(&gateway);
    let stall = |_| {
        let mut client = TcpStream::connect(&gateway.process.url["http://".len()..]).unwrap();
        write!(client, "GET {link} HTTP/1.1\r\nHost: gateway\r\nAccept-Encoding: {coding}\r\n\r\n").unwrap();
        let mut start = [0; 12];
        client.read_exact(&mut start).unwrap();
        assert_eq!(&start, b"HTTP/1.1 200");
        client
    };
    let _clients: Vec<_> = (0..CLIENTS).map(stall).collect();
    let mut relayed = String::new();
    eventually(|| std::mem::replace(&mut relayed, relayed_bytes(&gateway)) == relayed);
    resident_bytes(&gateway).saturating_sub(before) / CLIENTS
}

#[test]
fn a_client_that_stops_reading_costs_less_than_a_megabyte() {
    let (page, mut packer) = (large_page(), GzEncoder::new(Vec::new(), Compression::fast()));
    packer.write_all(&page).unwrap();
    let packed = Reply::new(200, packer.finish().unwrap()).with("Content-Encoding", "gzip");
    for (source, reply) in [("identity", Reply::new(200, page)), ("gzip", packed)] {
        for coding in ["identity", "gzip"] {
            let cost = cost_of_a_stalled_client(reply.clone(), coding);
            println!("{source} from the cluster, {coding} to the client: {} kB", cost / 1000);
            assert!(cost < 1_000_000, "{cost} bytes");
        }
    }
}
