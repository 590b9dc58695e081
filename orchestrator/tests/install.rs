//! What an installed copy hands out.

mod common;

use common::Case;

#[test]
fn init_writes_a_scenario_that_passes_and_overwrites_nothing() {
    let case = Case::new("mine");
    case.caravan("init s.yaml").expect(2, "exists already");
    assert_eq!(case.read("s.yaml"), "mine");
    case.caravan("init 'my lab.yaml'").expect(0, "caravan run 'my lab.yaml'");
    case.caravan("sim 'my lab.yaml'").passes();
    assert_eq!(case.read("caravan.schema.json"), case.caravan("schema").stdout);

    let example = case.read("my lab.yaml");
    let sweep = example.lines().find_map(|line| line.strip_prefix("#   caravan sweep")).unwrap();
    case.caravan(&format!("sweep {sweep} --seeds 1")).expect(0, "6 pass");
    case.write("s.yaml", example.replace("# commands:\n#", "commands:\n"));
    case.caravan("plan s.yaml").expect(0, "");
    assert_ne!(case.read("s.yaml"), example);
}

#[test]
fn bash_completes_subcommands_and_their_options() {
    let case = Case::new("");
    case.write("completions", case.caravan("completions bash").stdout);
    let complete = |words: &str| {
        let script = format!(
            "source ./completions; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _caravan caravan ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        common::Outcome::from(case.command("bash", "-c").arg(script).output().unwrap()).stdout
    };
    assert_eq!([complete("caravan sw"), complete("caravan run --medium r")], ["sweep\n", "relay\n"]);
}

#[test]
fn a_root_that_cannot_set_up_links_is_told_what_it_lacks() {
    let arguments = format!("--map-root-user setpriv --bounding-set -net_admin {:?} doctor", common::CARAVAN);
    let outcome = common::Outcome::from(Case::new("").command("unshare", &arguments).output().unwrap());
    outcome.expect(2, "without CAP_NET_ADMIN").expect(2, "--cap-add NET_ADMIN");
}
