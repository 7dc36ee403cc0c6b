//! What a cell means. An error says what is wrong with it, and the fix.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use lab_api::value::{GIB, MIB, Size};

type Reading<T> = Result<T, String>;

pub fn name(cell: &str, dots: bool) -> Reading<String> {
    let name = cell.to_lowercase();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || (dots && c == '.');
    let edges = name.starts_with(char::is_alphanumeric) && name.ends_with(char::is_alphanumeric);
    match edges && name.len() <= 63 && name.chars().all(is_allowed) {
        true => Ok(name),
        false => Err("must be up to 63 letters, digits and '-', with none of that at the ends".into()),
    }
}

pub fn cpus(cell: &str) -> Reading<u32> {
    let count = cell
        .replace(',', ".")
        .parse::<f64>()
        .ok()
        .filter(|count| count.fract() == 0.0 && (1.0..=255.0).contains(count));
    count.map(|count| count as u32).ok_or("must be a whole number from 1 to 255".into())
}

/// GB is read as GiB, as hypervisors and spreadsheets of machines mean it.
fn unit(word: &str) -> Option<u64> {
    match word.to_lowercase().trim_end_matches('b').trim_end_matches('i') {
        "m" => Some(MIB),
        "g" => Some(GIB),
        "t" => Some(1024 * GIB),
        _ => None,
    }
}

/// A bare number is in GiB up to `gib_up_to`, and in MiB from `mib_from`. Between those, only its writer knows.
pub fn size(cell: &str, heading_unit: Option<&str>, gib_up_to: f64, mib_from: f64) -> Reading<String> {
    let (digits, word) = cell.split_at(cell.find(char::is_alphabetic).unwrap_or(cell.len()));
    let digits: String = digits.chars().filter(|c| !c.is_whitespace() && *c != '\'').collect();
    if digits.split_once(['.', ',']).is_some_and(|(whole, fraction)| fraction.len() == 3 && whole != "0") {
        return Err("has a mark that may be for thousands or for decimals; write it without".into());
    }
    let number = digits.replace(',', ".").parse::<f64>().map_err(|_| "must be a size such as 4 GB or 4096 MB")?;
    let factor = match (word.trim(), heading_unit) {
        ("", None) if number <= gib_up_to => GIB,
        ("", None) if number >= mib_from => MIB,
        ("", None) => return Err(format!("could be {cell} MB or {cell} GB; add the unit")),
        ("", Some(word)) | (word, _) => unit(word).ok_or("has an unknown unit; use MB, GB or TB")?,
    };
    let size = Size::from((number * factor as f64) as u64);
    size.parse("").map(|_| size.0).map_err(|_| "must be from 64 MB to 64 TB".into())
}

pub fn mac(cell: &str) -> Reading<String> {
    let digits: Vec<char> = cell.to_lowercase().chars().filter(|c| !":-. ".contains(*c)).collect();
    match digits.len() == 12 && digits.iter().all(char::is_ascii_hexdigit) && "02468ace".contains(digits[1]) {
        true => Ok(digits.chunks(2).map(String::from_iter).collect::<Vec<_>>().join(":")),
        false => Err("must be a unicast MAC address such as 52:54:00:fe:80:07; format the column as text".into()),
    }
}

pub fn address(cell: &str, with_prefix: bool) -> Reading<String> {
    match cell.parse::<Ipv4Addr>().is_ok() || (with_prefix && cell.parse::<Ipv4Net>().is_ok()) {
        true => Ok(cell.into()),
        false => Err("must be an IPv4 address such as 192.168.100.10; format the column as text".into()),
    }
}
