//! A CSV file as spreadsheets save it: in any of their encodings and separators, with titles and blank rows around the table.

use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Name,
    Cpus,
    Memory,
    Disk,
    Image,
    Network,
    Address,
    Mac,
    Gateway,
    Host,
    Role,
}

const TITLES: [(Column, &[&str]); 11] = [
    (Column::Name, &["name", "hostname", "vm", "vmname", "machine", "node"]),
    (Column::Cpus, &["cpus", "cpu", "vcpus", "vcpu", "cores"]),
    (Column::Memory, &["memory", "ram", "mem"]),
    (Column::Disk, &["disk", "disksize", "storage", "hdd"]),
    (Column::Image, &["image"]),
    (Column::Network, &["network", "net"]),
    (Column::Address, &["address", "ip", "ipaddress", "ipv4"]),
    (Column::Mac, &["mac", "macaddress"]),
    (Column::Gateway, &["gateway", "gw"]),
    (Column::Host, &["host", "labhost", "hypervisor"]),
    (Column::Role, &["role", "group"]),
];

#[derive(Debug)]
pub struct Heading {
    pub title: String,
    pub column: Option<Column>,
    /// As in `Memory (GB)`.
    pub unit: Option<String>,
}

impl Heading {
    fn read(title: &str) -> Self {
        let plain: String = title.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
        let find = |word: &str| TITLES.iter().find(|(_, titles)| titles.contains(&word)).map(|(column, _)| *column);
        let with_unit = ["mib", "gib", "tib", "mb", "gb", "tb"]
            .into_iter()
            .find_map(|unit| Some((find(plain.strip_suffix(unit)?)?, unit)));
        Self {
            title: title.into(),
            column: find(&plain).or(with_unit.map(|(column, _)| column)),
            unit: with_unit.map(|(_, unit)| unit.into()),
        }
    }
}

pub struct Sheet {
    pub headings: Vec<Heading>,
    /// Each with its line in the file.
    pub rows: Vec<(u64, Vec<String>)>,
}

/// UTF-16 is known by its byte order mark, and what is no UTF-8 is taken for Windows' own code page.
fn decode(bytes: &[u8]) -> String {
    let guess = if str::from_utf8(bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    guess.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

fn with_separator(text: &str, separator: u8) -> Option<Sheet> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.ok()?;
        // The reader's position is before the empty lines that it skips.
        let skipped = text.get(record.position()?.byte() as usize..)?.bytes().take_while(|byte| *byte == b'\n').count();
        let cells: Vec<String> = record.iter().map(|cell| cell.trim().to_owned()).collect();
        if cells.iter().any(|cell| !cell.is_empty()) && !cells.first().is_some_and(|first| first.starts_with('#')) {
            rows.push((record.position()?.line() + skipped as u64, cells));
        }
    }
    // A title line may be a word that names a column too, so the row that names most of them is the heading.
    let known = |cells: &[String]| {
        let columns: Vec<_> = cells.iter().filter_map(|cell| Heading::read(cell).column).collect();
        if columns.contains(&Column::Name) { columns.len() } else { 0 }
    };
    let (start, (_, titles)) = rows
        .iter()
        .enumerate()
        .take(20)
        .rev()
        .max_by_key(|(_, (_, cells))| known(cells))
        .filter(|(_, (_, cells))| known(cells) > 0)?;
    let (headings, titles) = (titles.iter().map(|title| Heading::read(title)).collect(), titles.clone());
    Some(Sheet {
        headings,
        rows: rows.split_off(start + 1).into_iter().filter(|(_, cells)| *cells != titles).collect(),
    })
}

impl Sheet {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        anyhow::ensure!(!bytes.starts_with(b"PK\x03\x04"), "this is a workbook; save it as CSV");
        let text = decode(bytes);
        let readings = [b'|', b'\t', b';', b','].into_iter().filter_map(|separator| with_separator(&text, separator));
        let best =
            readings.max_by_key(|sheet| sheet.headings.iter().filter(|heading| heading.column.is_some()).count());
        best.context("no row has a column called name; add a heading such as: name,cpus,memory,disk")
    }
}
