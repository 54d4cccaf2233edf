//! Time stamps in every form, with no digit lost.

use crate::support::*;

fn stamped(heading: &str, time: impl Fn(f64) -> String) -> String {
    log(&format!("{heading},x,y\n"), |[seconds, x, y]| format!("{},{x},{y}", time(seconds)))
}

fn first_time(first: &str, second: &str) -> i64 {
    times(&replay(&plane(format!("time,x,y\n{first},1,2\n{second},2,3\n"))))[0]
}

#[test]
fn a_unix_time_shows_its_own_unit() {
    for unit in [1, 1000, 1_000_000] {
        assert_clean(&plane(stamped("time", |time| {
            ((EPOCH * SECOND + (time * 1e9) as i64) / unit).to_string()
        })));
    }
}

#[test]
fn milliseconds_since_boot_need_their_unit() {
    let text = |heading| stamped(heading, |time| (time * 1e3).to_string());
    assert_refused(&plane(text("time")), &["sensors.fix.columns.time.unit"]);
    let given = plane_with(text("time"), "columns.time.unit", "ms");
    for scenario in [given, plane(text("time_ms")), plane(text("time [ms]"))] {
        assert_clean(&scenario.set("sensors.fix.time_offset", EPOCH));
    }
}

#[test]
fn seconds_and_nanoseconds_come_in_two_columns() {
    let text =
        stamped("sec,nanosec", |time| format!("{},{}", EPOCH + time as i64, time.fract() * 1e9));
    assert_clean(&plane_with(text, "columns.time", "{ column = 'sec', nanoseconds = 'nanosec' }"));
}

#[test]
fn dates_come_in_the_usual_spellings() {
    for form in [
        "2023-11-14T22:13:@Z",
        "2023-11-14 22:13:@",
        "2023-11-14 22:13:@ UTC",
        "2023-11-14T23:13:@+01:00",
        "2023-11-14 17:13:@ -0500",
        "2023/11/14/22:13:@",
        "14.11.2023 22:13:@",
        "14/11/2023 22:13:@",
        "11/14/2023 10:13:@ PM",
        "14-Nov-2023 22:13:@",
        "20231114T2213@",
    ] {
        println!("{form}");
        assert_clean(&plane(stamped("time", |time| {
            form.replace('@', &format!("{:.3}", 20.0 + time))
        })));
    }
    assert_clean(&plane(stamped("date,time", |time| {
        format!("2023-11-14,22:13:{:.1}", 20.0 + time)
    })));
}

#[test]
fn a_spreadsheets_day_numbers_are_pointed_out() {
    let text = "time,x,y\n45365.5,1,2\n45365.625,2,3\n";
    assert_mentions(&replay(&plane(text)).text, &["spreadsheet", "\"days\""]);
    let output = replay(&plane_with(text, "columns.time.unit", "days"));
    assert_eq!(times(&output)[1] - times(&output)[0], 3 * 3600 * SECOND);
}

#[test]
fn day_and_month_are_not_guessed() {
    let text = "time,x,y\n01/02/1970 23:59:59,1,2\n02/02/1970 00:00:01,2,3\n";
    assert_refused(&plane(text), &["day or the month", "columns.time.format"]);
    let output = replay(&plane_with(text, "columns.time.format", "%d/%m/%Y %H:%M:%S"));
    assert_eq!(times(&output)[1], (32 * 86_400 + 1) * SECOND);
    assert_eq!(first_time("01/12/1970 00:00", "01/13/1970 00:00"), 11 * 86_400 * SECOND);
}

#[test]
fn a_clock_runs_on_past_midnight_and_a_change_of_zone() {
    for [first, second] in
        [["23:59:59", "00:00:01"], ["2023-10-29T02:59:59+02:00", "2023-10-29T02:00:01+01:00"]]
    {
        let output = replay(&plane(format!("time,x,y\n{first},1,2\n{second},2,3\n")));
        assert_eq!(times(&output)[1] - times(&output)[0], 2 * SECOND);
    }
}

#[test]
fn stamps_50_nanoseconds_apart_are_written_as_they_came() {
    for form in ["1700000000123456@", "1700000000.123456@", "2023-11-14T22:13:20.123456@Z"] {
        let stamps = [789, 839, 889].map(|end| form.replace('@', &end.to_string()));
        let rows: String = (0..3).map(|index| format!("{},{index},0\n", stamps[index])).collect();
        let folder =
            Folder::with(&[("plane.toml", PLANE), ("log.csv", &format!("time,x,y\n{rows}"))]);
        folder.run("replay plane.toml --no-report", 0);
        let estimates = folder.read("out/estimates.csv");
        let written: Vec<_> =
            estimates.lines().skip(1).flat_map(|line| line.split(',').next()).collect();
        assert_eq!(written, stamps);
    }
}

#[test]
fn unsorted_rows_are_sorted() {
    let text = clean();
    let rows: Vec<_> = text.lines().skip(1).collect();
    let shuffled: String =
        (0..ROWS).map(|index| format!("{}\n", rows[(5 * index + 3) % ROWS])).collect();
    assert_clean(&plane(format!("time,x,y\n{shuffled}")));
}

#[test]
fn a_row_without_a_time_is_counted() {
    for cell in ["", "NaN", "-1", "-1.0"] {
        let scenario = plane_with(clean() + cell + ",5,5\n", "columns.time.missing", "-1");
        assert_clean(&scenario);
        assert_eq!(summary(&replay(&scenario))["sensors"]["fix"]["missing"], 1);
    }
}

#[test]
fn logs_on_different_clocks_take_an_offset() {
    let both = |other: String| {
        plane(clean())
            .set("sensors.other", "{ model = 'position', file = 'other.csv', noise = 2 }")
            .supply("other.csv", other.as_bytes())
    };
    let since_boot = both(stamped("time", |time| time.to_string()));
    assert_refused(&since_boot, &["do not overlap", "time_offset", "1700000000"]);
    assert_same(&since_boot.set("sensors.other.time_offset", EPOCH), &both(clean()));
}

#[test]
fn an_output_rate_changes_no_estimate() {
    let every = replay(&plane(clean()));
    let (slow, fast) = [1, 4].map(|rate| replay(&plane(clean()).set("output.rate", rate))).into();
    assert_eq!(times(&slow), (0..6).map(|second| (EPOCH + second) * SECOND).collect::<Vec<_>>());
    assert!(numbers(&slow, "x").iter().eq(numbers(&every, "x").iter().step_by(2)));
    assert!(numbers(&fast, "x").iter().step_by(2).eq(numbers(&every, "x")));
}

#[test]
fn a_date_that_is_mended_while_the_time_of_day_goes_on_is_mended_throughout() {
    let stamp = |time: f64| time + (EPOCH - if time < 2.2 { 7168 * 86_400 } else { 0 }) as f64;
    let [wrong, right] = [&stamp as &dyn Fn(f64) -> f64, &|time| time + EPOCH as f64]
        .map(|stamp| plane(log("time,x,y\n", |[time, x, y]| format!("{},{x},{y}", stamp(time)))));
    assert_same(&wrong, &right);
}
